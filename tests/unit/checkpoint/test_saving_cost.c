#include "support.h"

#include "base/quantity.h"
#include "checkpoint/saving_cost.h"

START_TEST(the_rate_of_large_saves_decides)
{
    saving_cost cost = {0};
    ck_assert(saving_cost_is_within(&cost, MIB, 0));
    ck_assert(!saving_cost_is_within(&cost, GIB, 1) && saving_cost_is_within(&cost, GIB, 10));
    saving_cost_record(&cost, KIB, 1);
    ck_assert(saving_cost_is_within(&cost, GIB, 10));
    saving_cost_record(&cost, GIB, 20);
    ck_assert(!saving_cost_is_within(&cost, GIB, 10) && saving_cost_is_within(&cost, GIB, 30));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_rate_of_large_saves_decides);
}
