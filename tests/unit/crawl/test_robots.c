#include "support.h"

#include "apps/crawl/robots.h"
#include "base/array.h"

#define ANYONE "User-agent: *\n"

static const struct {
    const char *text;
    const char *path;
    bool allowed;
} verdicts[] = {
    {"", "/a", true},
    {"Disallow: /", "/a", true},
    {ANYONE "Disallow:", "/a", true},
    {ANYONE "Disallow: /", "/a", false},
    {ANYONE "Disallow: /", "/robots.txt", true},
    {"\xEF\xBB\xBFuSER-aGENT :\t* # all\rDISALLOW:/a # b\r", "/ab", false},
    {ANYONE "Disallow: /a", "/A", true},
    {ANYONE "Disallow: /a", "/b/a", true},
    /* The longest rule wins, and of equals the one that allows. */
    {ANYONE "Allow: /a/b\nDisallow: /a", "/a/b", true},
    {ANYONE "Allow: /a\nDisallow: /a/b", "/a/b", false},
    {ANYONE "Disallow: /a\nAllow: /a\nDisallow: /a", "/a", true},
    /* Wildcards. */
    {ANYONE "Disallow: /*.gif$", "/a.gif.gif", false},
    {ANYONE "Disallow: /*.gif$", "/a.gif?big", true},
    {ANYONE "Disallow: /$", "/a/", true},
    {ANYONE "Disallow: /a*ab$", "/ab", true},
    {ANYONE "Disallow: *?*id=", "/a?x&id=1", false},
    {ANYONE "Disallow: /a$b", "/a$b", false},
    {ANYONE "Disallow: /a%2A", "/a*", false},
    {ANYONE "Disallow: /a%2A", "/ab", true},
    /* Escapes. */
    {ANYONE "Disallow: /caf\xC3\xA9", "/caf%c3%a9", false},
    {ANYONE "Disallow: /%7Ea", "/~a", false},
    {ANYONE "Disallow: /a%2Fb", "/a/b", true},
    /* Groups. */
    {ANYONE "Disallow: /\nUser-agent: MillRace/9\nDisallow: /b", "/a", true},
    {ANYONE "Disallow: /\nUser-agent: millrace", "/a", true},
    {"User-agent: mill\nUser-agent: millrace-news\nDisallow: /", "/a", true},
    {"User-agent: millrace\n\nSitemap: /map\nUser-agent: other\nDisallow: /", "/a", false},
    {"User-agent: millrace\nAllow: /b\nUser-agent: other\nDisallow: /", "/a", true},
    {"User-agent: millrace\nAllow: /b\n" ANYONE "Allow: /a\nUser-agent: millrace\nDisallow: /a",
     "/a", false},
};

START_TEST(verdicts_follow_the_standard)
{
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        robots parsed;
        assert_ok(robots_parse(mr_string(verdicts[i].text), "millrace/1.0", &parsed, &cause));
        ck_assert_msg(robots_allow(&parsed, verdicts[i].path, &cause) == verdicts[i].allowed,
                      "%s under:\n%s", verdicts[i].path, verdicts[i].text);
        robots_free(&parsed);
    }
}
END_TEST

START_TEST(the_delay_is_that_of_our_group)
{
    const char *text = ANYONE "Crawl-delay: 9\nAllow: /\n"
                              "User-agent: millrace\nCrawl-delay: 1.5\nCrawl-delay: soon\n";
    robots parsed;
    assert_ok(robots_parse(mr_string(text), "millrace", &parsed, &cause));
    ck_assert_double_eq(parsed.crawl_delay, 1.5);
    robots_free(&parsed);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, verdicts_follow_the_standard);
    tcase_add_test(tests, the_delay_is_that_of_our_group);
}
