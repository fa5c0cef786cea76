#include "support.h"

#include "apps/kv/resp.h"
#include "base/array.h"

START_TEST(a_request_is_whole_only_with_its_last_byte)
{
    const char text[] = "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\n\0\r\n$\r\n";
    const size_t size = sizeof text - 1;
    resp_request request = {0};
    for (size_t i = 0; i < size; i++) {
        ck_assert_int_eq(resp_parse(&request, mr_bytes_of(text, i), size), RESP_PARTIAL);
    }
    ck_assert_int_eq(resp_parse(&request, mr_bytes_of(text, size), size), RESP_WHOLE);
    ck_assert_uint_eq(request.count, 3);
    ck_assert_uint_eq(resp_word(&request, 1).size, 0);
    ck_assert(mr_equal(resp_word(&request, 2), mr_bytes_of("\0\r\n$", 4)));

    resp_request_reset(&request);
    ck_assert_int_eq(resp_parse(&request, mr_bytes_of(text, size), size - 1), RESP_REFUSED);
    resp_request_free(&request);
}
END_TEST

START_TEST(an_inline_request_is_split_at_blanks)
{
    resp_request request = {0};
    ck_assert_int_eq(resp_parse(&request, mr_string(" get \t key\r\nping"), 100), RESP_WHOLE);
    ck_assert_uint_eq(request.size, 12);
    ck_assert_uint_eq(request.count, 2);
    ck_assert(mr_equal(resp_word(&request, 1), mr_string("key")));
    resp_request_free(&request);
}
END_TEST

#define BAD_QUOTES "in an inline command, quotes must enclose a whole word, with no backslash in it"

static const char *const BAD[][2] = {
    {"*-1\r\n", "invalid length"},
    {"*\r\n", "invalid length"},
    {"*\n", "invalid length"},
    {"*1\n", "invalid length"},
    {"*1\r\n$18446744073709551617\r\n", "invalid length"},
    {"*65537\r\n", "too many arguments"},
    {"*1\r\n:1\r\n", "expected '$'"},
    {"*1\r\n$1\r\nab\r\n", "a string is longer than its stated length"},
    {"*1\r\n$4294967297\r\n", "the request is too large"},
    {"set a \"b c\r\n", BAD_QUOTES},
    {"set a \"b\"c\r\n", BAD_QUOTES},
    {"set a b'c\r\n", BAD_QUOTES},
    {"set a \"b\\n\"\r\n", BAD_QUOTES},
    {"POST / HTTP/1.1\r\n", "this is not a web server"},
};

START_TEST(a_bad_request_is_refused_with_its_reason)
{
    resp_request request = {0};
    ck_assert_int_eq(resp_parse(&request, mr_string(BAD[_i][0]), 1000), RESP_REFUSED);
    ck_assert_str_eq(request.refusal, BAD[_i][1]);
    resp_request_free(&request);
}
END_TEST

START_TEST(an_error_stays_one_line)
{
    buffer out = {0};
    resp_put_error(&out, "ERR %s", "a\r\n+OK");
    ck_assert(mr_equal(buffer_bytes(&out), mr_string("-ERR a  +OK\r\n")));
    buffer_free(&out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_request_is_whole_only_with_its_last_byte);
    tcase_add_test(tests, an_inline_request_is_split_at_blanks);
    tcase_add_loop_test(tests, a_bad_request_is_refused_with_its_reason, 0, COUNT_OF(BAD));
    tcase_add_test(tests, an_error_stays_one_line);
}
