#include "support.h"

#include "base/array.h"
#include "base/options.h"
#include "base/quantity.h"

static options declared(void)
{
    static const option_spec SPECS[] = {
        {"key", 'k', "FIELDS", ""},
        {"reverse", 'r', NULL, ""},
        {"size", 0, "SIZE", ""},
    };
    options all = {0};
    assert_ok(options_declare(&all, SPECS, COUNT_OF(SPECS), &cause));
    return all;
}

START_TEST(options_stand_anywhere_in_any_spelling)
{
    options all = declared();
    char *arguments[] = {"a", "-rk2", "--key", "-3", "b", "--size=1.5K", "--", "--key"};
    assert_ok(options_parse(&all, COUNT_OF(arguments), arguments, &cause));
    ck_assert_str_eq(options_get(&all, "reverse"), "");
    ck_assert_str_eq(options_find(&all, "key")->values.items[0], "2");
    ck_assert_str_eq(options_get(&all, "key"), "-3");
    int64_t size = 0;
    assert_ok(options_get_int(&all, "size", 1, 2000, &size, &cause));
    ck_assert_int_eq(size, 1536);
    assert_fails(options_get_int(&all, "size", 1, 1000, &size, &cause), "at most 1000");
    ck_assert_uint_eq(all.operands.count, 3);
    ck_assert_str_eq(all.operands.items[2], "--key");
    options_free(&all);
}
END_TEST

START_TEST(bad_options_are_named)
{
    options all = declared();
    assert_fails(options_parse(&all, 1, (char *[]){"--nope=1"}, &cause), "unknown option --nope ");
    assert_fails(options_parse(&all, 1, (char *[]){"-rx"}, &cause), "unknown option -x");
    assert_fails(options_parse(&all, 1, (char *[]){"-k"}, &cause), "--key needs a value");
    assert_fails(options_parse(&all, 1, (char *[]){"--reverse=1"}, &cause), "takes no value");
    options_free(&all);
}
END_TEST

START_TEST(sizes_are_powers_of_1024_and_never_wrap)
{
    int64_t number = 0;
    ck_assert(quantity_parse_int("2T", &number) && number == INT64_C(2) << 40);
    ck_assert(quantity_parse_int("64mib", &number) && number == 64 << 20);
    ck_assert(quantity_parse_int("-7", &number) && number == -7);
    const char *bad[] = {"", "M", "1.5", "1X", " 1", "1 M", "99999999999T", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_msg(!quantity_parse_int(bad[i], &number), "took \"%s\"", bad[i]);
    }
}
END_TEST

START_TEST(a_program_may_take_the_name_of_a_replaceable_option)
{
    options all = {0};
    const option_spec own = {"sheet", 0, "NAME", ""};
    assert_ok(options_declare_replaceable(&all, &(option_spec){"sheet", 0, NULL, ""}, &cause));
    assert_ok(options_declare(&all, &own, 1, &cause));
    assert_ok(options_parse(&all, 2, (char *[]){"--sheet", "a"}, &cause));
    ck_assert_str_eq(options_get(&all, "sheet"), "a");
    ck_assert_ptr_null(options_get_unless_replaced(&all, "sheet"));
    assert_fails(options_declare(&all, &own, 1, &cause), "declared twice");
    options_free(&all);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, options_stand_anywhere_in_any_spelling);
    tcase_add_test(tests, bad_options_are_named);
    tcase_add_test(tests, a_program_may_take_the_name_of_a_replaceable_option);
    tcase_add_test(tests, sizes_are_powers_of_1024_and_never_wrap);
}
