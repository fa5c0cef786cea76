/* JSON Lines as a table. */
#include "table_cases.h"

#include "base/random.h"

#define GOOD(file, result)                                                                         \
    {                                                                                              \
        .text = (file), .expected = (result)                                                       \
    }

static const table_case CASES[] = {
    GOOD("", ""),
    GOOD("\xef\xbb\xbf{\"a\":1,\"b\":true}\r\n\n  \n{\"b\":false, \"a\": 2.5 }\n{}",
         "a:double|b:bool\n1|true\n2.5|false\n~|~"),
    GOOD("{\"a\":{\"b\":1,\"c\":{\"d\":\"\\u00e9\"}}}\n{\"a\":null}\n",
         "a.b:int64|a.c.d:text\n1|\xc3\xa9\n~|~"),
    GOOD("{\"a\":{\"b\":1} }\n{\"a\":2}\n", "a:text|a.b:int64\n{\"b\":1}|1\n2|~"),
    GOOD("{\"a\":[1, {\"x\":[]}] ,\"b\":{}}\n", "a:text|b:text\n[1, {\"x\":[]}]|{}"),
    GOOD("{\"a\":1}\n{\"a\":true}\n{\"a\":1.50}\n", "a:text\n1\ntrue\n1.50"),
    GOOD("{\"a\":\"12\",\"b\":123456789012345678901,\"c\":\"\",\"d\":null}\n",
         "a:text|b:text|c:text|d:text\n12|123456789012345678901||~"),
    GOOD("{\"a\":NaN}\n{\"a\":-Infinity}\n{\"a\":1e-08}\n", "a:double\nnan\n-inf\n1e-08"),
    GOOD("{\"a\":1}\n{\"a\":}\n", "!t, line 2: '{\"a\":}' is not one whole JSON object"),
    GOOD("{\"a\":1}\n{\"a\":2", "!t, line 2"),
    GOOD("{\"a\":1} {\"a\":2}\n", "!t, line 1"),
    GOOD("{\"a\":1}}\n", "!t, line 1"),
    GOOD("{\"a\":01}\n", "!t, line 1"),
    GOOD("{\n  \"a\": 1\n}\n", "!t, line 1"),
    GOOD("5\n", "!t, line 1"),
    GOOD("[\n{\"a\":1}\n]\n", "!t, line 1: this is a JSON array"),
    GOOD("{\"a\":\"\xe9\"}\n", "!--encoding"),
    GOOD("{\"a\":1,\"a\":2}\n", "!second value"),
    {"{\"a\":1,\"b\":[tru]}\n", "!t, line 1", .wanted = "a"},
    {"{\"a\":{\"b\":1},\"c\":2}\n", "a.b:int64\n1", .wanted = "a.b"},
    {"{\"a\":{\"b\":1},\"c\":2}\n", "a:text\n{\"b\":1}", .wanted = "a"},
    {"{\"a\":[1,2],\"b\":\"1970-01-03\"}\n", "a:int64|b:date\n1 2|2", .types = "a=int64[2],b=date"},
    {"{\"a\":\"x\"}\n", "!line 1: 'x' in column 'a' is not a number", .types = "a=double"},
    {"{}\n{\"a\":12345}\n", "!line 2: the line is longer", .options = {.record_limit = 8}},
};

START_TEST(a_file_reads_as_expected)
{
    check_case(&JSONL_FORMAT, &CASES[_i]);
}
END_TEST

START_TEST(what_first_appears_far_into_the_file_is_found)
{
    static const char *const LATE[][3] = {{"{\"b\":7}\n", NULL, "a:int64|n:text|b:int64\n"},
                                          {"{\"b\":7}\n", "b", "b:int64\n"},
                                          {"{\"n\":7}\n", "n", "n:int64\n"},
                                          {"{\"n\":{\"x\":7}}\n", NULL, "a:int64|n.x:int64\n"},
                                          {"{\"a\":\"7\"}\n", "a", "a:text\n"}};
    buffer file = {0};
    bury(&file, "", "{\"a\":1,\"n\":null}\n", LATE[_i][0]);
    table_reading reading = {.format = &JSONL_FORMAT, .text = buffer_bytes(&file), .split = 70001};
    reading.wanted = LATE[_i][1];
    assert_ok(read_table(&reading, &cause));
    ck_assert(strncmp(reading.printed.data, LATE[_i][2], strlen(LATE[_i][2])) == 0);
    ck_assert_ptr_nonnull(strstr(reading.printed.data, "7\n"));
    buffer_free(&reading.printed);
    buffer_free(&file);
}
END_TEST

START_TEST(random_rows_come_back_with_their_lines)
{
    uint64_t seed = 3;
    buffer file = {0};
    buffer expected = {0};
    buffer_printf(&expected, "n:int64|o.t:text");
    for (size_t line = 1; line <= 400; line++) {
        int64_t number = (int64_t)random_next(&seed) >> random_below(&seed, 64);
        int width = line == 390 ? 200000 : (int)random_below(&seed, 150);
        buffer_printf(&file, "{\"n\":%" PRId64 ",\"o\":{\"t\":\"%*s\\\"\"}}\n", number, width, "");
        buffer_printf(&expected, "\n%zu:%" PRId64 "|%*s\"", line, number, width, "");
    }
    for (size_t split = 0; split <= 50000; split += 50000) {
        table_reading reading = {.format = &JSONL_FORMAT, .split = split, .with_lines = true};
        reading.text = buffer_bytes(&file);
        check_reading(&reading, expected.data);
    }
    buffer_free(&file);
    buffer_free(&expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_reads_as_expected, 0, COUNT_OF(CASES));
    tcase_add_loop_test(tests, what_first_appears_far_into_the_file_is_found, 0, 5);
    tcase_add_test(tests, random_rows_come_back_with_their_lines);
}
