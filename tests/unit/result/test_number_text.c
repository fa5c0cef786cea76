/* Numbers print in their shortest form, and read back exactly. */
#include <float.h>
#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "record/number_text.h"
#include "support.h"

static size_t show(char *text, mr_type type, const void *number)
{
    char *end = number_write(text, type, mr_bytes_of(number, 8));
    *end = '\0';
    return (size_t)(end - text);
}

START_TEST(doubles_have_their_shortest_form)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {{0.1, "0.1"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {-0.0, "-0"},
                 {100, "100"},
                 {-12.5, "-12.5"},
                 {1e15, "1000000000000000"},
                 {1e16, "1e+16"},
                 {1e23, "1e+23"},
                 {0.0001, "0.0001"},
                 {0.00001234, "1.234e-05"},
                 {5e-324, "5e-324"},
                 {0x1p-44, "5.684341886080802e-14"},
                 {DBL_MAX, "1.7976931348623157e+308"},
                 {-DBL_MIN, "-2.2250738585072014e-308"},
                 {-INFINITY, "-inf"},
                 {NAN, "nan"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[NUMBER_TEXT_SIZE];
        show(text, MR_DOUBLE, &cases[i].number);
        ck_assert_str_eq(text, cases[i].text);
    }
}
END_TEST

START_TEST(random_numbers_read_back)
{
    uint64_t seed = 4;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = random_next(&seed) >> (i % 3 == 0 ? random_below(&seed, 64) : 0);
        mr_type type =
            i % 2 == 0 || isnan(mr_as_double(mr_bytes_of(&bits, 8))) ? MR_INT64 : MR_DOUBLE;
        char text[NUMBER_TEXT_SIZE];
        uint64_t back = 0;
        assert_quietly(number_parse(mr_bytes_of(text, show(text, type, &bits)), type, &back));
        assert_quietly(back == bits);
    }
}
END_TEST

START_TEST(other_text_is_no_number)
{
    static const char *const texts[] = {"", "-", "1x", "0x10", "1 2", "1e", "."};
    uint64_t number = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ck_assert(!number_parse(mr_string(texts[i]), MR_INT64, &number));
        ck_assert(!number_parse(mr_string(texts[i]), MR_DOUBLE, &number));
    }
    ck_assert(!number_parse(mr_string("9223372036854775808"), MR_INT64, &number));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, doubles_have_their_shortest_form);
    tcase_add_test(tests, random_numbers_read_back);
    tcase_add_test(tests, other_text_is_no_number);
}
