#include "support.h"

#include "apps/crawl/url.h"
#include "base/array.h"

/* Most are the examples of RFC 3986, 5.4. NULL is for a link that is left out. */
static const char *const resolved[][2] = {
    {"g", "http://a/b/c/g"},
    {"./g", "http://a/b/c/g"},
    {"g/", "http://a/b/c/g/"},
    {"/g", "http://a/g"},
    {"//g", "http://g/"},
    {"//g?y/z", "http://g/?y/z"},
    {"?y", "http://a/b/c/d;p?y"},
    {"g?y#s", "http://a/b/c/g?y"},
    {"#s", "http://a/b/c/d;p?q/r"},
    {"", "http://a/b/c/d;p?q/r"},
    {";x", "http://a/b/c/;x"},
    {".", "http://a/b/c/"},
    {"..", "http://a/b/"},
    {"../..", "http://a/"},
    {"../../../../g", "http://a/g"},
    {"/../g", "http://a/g"},
    {"..g", "http://a/b/c/..g"},
    {"./../g", "http://a/b/g"},
    {"./g/.", "http://a/b/c/g/"},
    {"g;x=1/../y", "http://a/b/c/y"},
    {"g?y/../x", "http://a/b/c/g?y/../x"},
    {"g#s/../x", "http://a/b/c/g"},
    {"g//h", "http://a/b/c/g//h"},
    {".//g", "http://a/b/c//g"},
    {"./g:h", "http://a/b/c/g:h"},
    {"g?u=http://h/", "http://a/b/c/g?u=http://h/"},
    {"HTTP://A:80", "http://a/"},
    {"https://a:443/", "https://a/"},
    {"https://a:80/", "https://a:80/"},
    {"http://[::1]:81/", "http://[::1]:81/"},
    {"http://me:secret@a/", "http://a/"},
    {"http://a\\@b/", "http://a/@b/"},
    {"/100%", "http://a/100%25"},
    {"/%41%2f%23?%41 +", "http://a/A%2F%23?%41%20+"},
    {"http:g", "http://a/b/c/g"},
    {"HTTP:/g", "http://a/g"},
    {"http:?y", "http://a/b/c/d;p?y"},
    {"http:", "http://a/b/c/d;p?q/r"},
    {"https:g", "https://g/"},
    {"https:/g/h", "https://g/h"},
    {"http:////g/h", "http://g/h"},
    {"///g", "http://g/"},
    {"http:\\\\g", "http://g/"},
    {"http://0x7f.1:/", "http://127.0.0.1/"},
    {"https:", NULL},
    {"g:h", NULL},
    {"ftp://a/", NULL},
    {"http://", NULL},
    {"http://a:99999/", NULL},
    {"http://a b/", NULL},
    {"http://\xFF.test/", NULL},
    {"http://-\xC3\xBC-.test/", NULL},
};

START_TEST(links_resolve_to_one_spelling)
{
    buffer url = {0};
    for (size_t i = 0; i < COUNT_OF(resolved); i++) {
        const char *link = resolved[i][0];
        const char *wanted = resolved[i][1] != NULL ? resolved[i][1] : "nothing";
        const char *got =
            url_resolve("http://a/b/c/d;p?q/r", mr_string(link), &url) ? url.data : "nothing";
        ck_assert_msg(strcmp(got, wanted) == 0, "%s gives %s, not %s", link, got, wanted);
        ck_assert_msg(!url.failed, "%s is taken for a lack of memory", link);
        if (resolved[i][1] != NULL) {
            assert_ok(url_resolve(NULL, mr_string(wanted), &url));
            ck_assert_str_eq(url.data, wanted);
        }
    }
    buffer_free(&url);
}
END_TEST

/* Only a libcurl that was built to convert them can. */
START_TEST(international_names_are_converted_or_left_out)
{
    buffer url = {0};
    if (url_resolve(NULL, mr_string("http://m\xC3\xBChle.test"), &url)) {
        ck_assert_str_eq(url.data, "http://xn--mhle-0ra.test/");
    }
    ck_assert(!url.failed);
    buffer_free(&url);
}
END_TEST

START_TEST(patterns_match_whole_origins)
{
    ck_assert(origin_pattern_matches("*", "http://a:81"));
    ck_assert(origin_pattern_matches("https://*.A.test/", "https://www.a.test"));
    ck_assert(origin_pattern_matches("https://a.test:443", "https://a.test"));
    ck_assert(origin_pattern_matches("*://a.test:*", "http://a.test"));
    ck_assert(origin_pattern_matches("http://[::1]:81", "http://[::1]:81"));
    ck_assert(!origin_pattern_matches("https://*.a.test", "https://www.a.test.b.test"));
    ck_assert(!origin_pattern_matches("https://a.test", "https://a.test:8443"));
    ck_assert(!origin_pattern_matches("https://a.test", "http://a.test"));
    ck_assert(!origin_pattern_matches("http://*:80", "http://a.test:81"));
    ck_assert(!origin_pattern_is_valid("https://a.test/docs"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, links_resolve_to_one_spelling);
    tcase_add_test(tests, international_names_are_converted_or_left_out);
    tcase_add_test(tests, patterns_match_whole_origins);
}
