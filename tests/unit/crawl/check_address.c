#include "support.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "apps/crawl/fetcher.h"
#include "base/array.h"

/* These are only text: nothing connects to them. */
START_TEST(addresses_are_classified)
{
    static const struct {
        const char *text;
        address_class kind;
    } cases[] = {{"192.0.2.1", ADDRESS_PUBLIC},       {"172.32.0.1", ADDRESS_PUBLIC},
                 {"2001:db8::1", ADDRESS_PUBLIC},     {"", ADDRESS_PUBLIC},
                 {"10.1.2.3", ADDRESS_PRIVATE},       {"172.31.0.1", ADDRESS_PRIVATE},
                 {"192.168.0.1", ADDRESS_PRIVATE},    {"100.64.0.1", ADDRESS_PRIVATE},
                 {"fd00::1", ADDRESS_PRIVATE},        {"::ffff:10.0.0.1", ADDRESS_PRIVATE},
                 {"169.254.1.1", ADDRESS_LINK_LOCAL}, {"fe80::1", ADDRESS_LINK_LOCAL},
                 {"127.8.0.1", ADDRESS_LOOPBACK},     {"0.0.0.0", ADDRESS_LOOPBACK},
                 {"::1", ADDRESS_LOOPBACK},           {"64:ff9b::7f00:1", ADDRESS_LOOPBACK}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(address_classify_text(cases[i].text) == cases[i].kind, "%s", cases[i].text);
    }
}
END_TEST

/* Whether the request reached a listener of our own on loopback. */
static bool reaches_loopback(address_class redirected_by)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof place;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_ok(listener >= 0 && bind(listener, (struct sockaddr *)&place, size) == 0 &&
              listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&place, &size) == 0);
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", ntohs(place.sin_port));
    crawl_settings config = {.user_agent = "test", .timeout = 0.3, .transfers = 1};
    assert_ok(setenv("no_proxy", "*", 1) == 0 && fetcher_start_library(&config, &cause));
    fetcher *client = fetcher_new(&config, 1, &cause);
    assert_ok(client != NULL &&
              fetcher_begin(client, &(fetch_request){0, true, url, redirected_by}, &cause));
    fetch_reply *reply = NULL;
    while ((reply = fetcher_next(client, 0.1, &cause)) == NULL) {
        assert_ok(!failure_is_set(&cause));
    }
    int accepted = accept(listener, NULL, NULL);
    ck_assert((accepted < 0) == (strstr(reply->error, "--allow") != NULL));
    if (accepted >= 0) {
        close(accepted);
    }
    close(listener);
    fetch_reply_free(reply);
    fetcher_free(client);
    fetcher_end_library();
    return accepted >= 0;
}

START_TEST(another_network_cannot_redirect_to_this_machine)
{
    ck_assert(!reaches_loopback(ADDRESS_PUBLIC));
    ck_assert(!reaches_loopback(ADDRESS_PRIVATE));
    ck_assert(reaches_loopback(ADDRESS_LOOPBACK));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, addresses_are_classified);
    tcase_add_test(tests, another_network_cannot_redirect_to_this_machine);
}
