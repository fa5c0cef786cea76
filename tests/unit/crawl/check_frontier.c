/* Random webs, answered in random orders by owners that get lost. No network is involved. */
#include "support.h"

#include <stdlib.h>

#include "apps/crawl/frontier.h"
#include "base/array.h"
#include "base/quantity.h"
#include "base/random.h"

#define DELAY 2.0

enum {
    PAGES = 150,
    LINKS = 3,
    SITES = 3,
    CONNECTIONS = 4,
    OWNERS = 5,
    MAX_DEPTH = 3,
    ROBOTS = PAGES /* in place of a page's number */
};

typedef struct transfer {
    uint64_t request_id;
    uint32_t owner;
    size_t page;
    size_t site;
} transfer;

typedef struct world {
    size_t links[PAGES][LINKS];
    uint64_t chance;
    frontier *front;
    transfer transfers[SITES * CONNECTIONS];
    size_t transfer_count;
    double now;
    double last_start[SITES];
    bool has_row[PAGES];
} world;

static size_t pick(world *self, size_t count)
{
    return (size_t)(random_below(&self->chance, count));
}

static bool is_redirect(size_t page)
{
    return page % 5 == 4;
}

static size_t link_count(size_t page)
{
    return is_redirect(page) ? 1 : LINKS;
}

static size_t page_of(const char *url)
{
    return strtoul(strrchr(url, '/') + 1, NULL, 10);
}

static bool take_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)value;
    bool *has_row = &((world *)context)->has_row[page_of(key.data)];
    bool is_first = !*has_row;
    *has_row = true;
    return is_first || fail(why, "%s has two rows", key.data);
}

static void take_request(world *self)
{
    fetch_request request;
    double ready_at = 0;
    uint32_t owner = (uint32_t)pick(self, OWNERS);
    if (!frontier_take(self->front, owner, self->now, &request, &ready_at)) {
        assert_quietly(ready_at > self->now);
        return;
    }
    size_t site = (size_t)(request.url[strlen("http://s")] - '0');
    size_t at_site = 0;
    for (size_t i = 0; i < self->transfer_count; i++) {
        at_site += self->transfers[i].site == site;
    }
    assert_quietly(at_site < CONNECTIONS && self->now >= self->last_start[site] + DELAY);
    self->last_start[site] = self->now;
    self->transfers[self->transfer_count++] = (transfer){
        request.request_id, owner, request.for_robots ? ROBOTS : page_of(request.url), site};
}

static void answer(world *self, size_t index)
{
    transfer ended = self->transfers[index];
    self->transfers[index] = self->transfers[--self->transfer_count];
    buffer links = {0};
    for (size_t i = 0; ended.page != ROBOTS && i < link_count(ended.page); i++) {
        size_t target = self->links[ended.page][i];
        buffer_printf(&links, "http://s%zu.test/%zu%c", target % SITES, target, '\0');
    }
    page_report report = {.request_id = ended.request_id,
                          .status = is_redirect(ended.page) ? 302 : 200,
                          .error = "",
                          .links = buffer_bytes(&links),
                          .content = mr_string("")};
    frontier_report(self->front, ended.owner, &report, self->now);
    buffer_free(&links);
}

static void lose_owner(world *self, uint32_t owner)
{
    frontier_lose_owner(self->front, owner);
    for (size_t i = self->transfer_count; i-- > 0;) {
        if (self->transfers[i].owner == owner) {
            self->transfers[i] = self->transfers[--self->transfer_count];
        }
    }
}

static void run_crawl(world *self, crawl_mode mode, int64_t max_pages)
{
    options given = {0};
    crawl_settings config;
    assert_ok(crawl_declare_options(&given, &cause) &&
              options_parse(&given, 2, (char *[]){"http://s0.test/0", "--allow=*"}, &cause) &&
              crawl_read_settings(&given, mode, &config, &cause));
    config.delay = DELAY;
    config.connections = CONNECTIONS;
    config.max_depth = MAX_DEPTH;
    config.max_pages = (uint64_t)max_pages;
    memset(self->has_row, 0, sizeof self->has_row);
    self->front = frontier_new(&config, 8 * MIB, ".", (record_sink){take_row, self}, &cause);
    assert_ok(self->front != NULL);
    while (!frontier_is_finished(self->front)) {
        size_t event = pick(self, 40);
        self->now += 1;
        if (event == 0) {
            lose_owner(self, (uint32_t)pick(self, OWNERS));
        } else if (event < 10 && self->transfer_count > 0) {
            answer(self, pick(self, self->transfer_count));
        } else {
            take_request(self);
        }
    }
    assert_ok(!failure_is_set(&cause) && self->transfer_count == 0);
    frontier_free(self->front);
    options_free(&given);
}

static void make_web(world *self, uint64_t seed)
{
    *self = (world){.chance = seed, .now = DELAY};
    for (size_t page = 0; page < PAGES; page++) {
        for (size_t i = 0; i < LINKS; i++) {
            self->links[page][i] = pick(self, PAGES);
        }
    }
}

static void find_depths(const world *self, size_t *depths)
{
    for (size_t page = 0; page < PAGES; page++) {
        depths[page] = page == 0 ? 0 : PAGES;
    }
    for (size_t step = 0; step < (size_t)PAGES * PAGES; step++) {
        size_t page = step % PAGES;
        for (size_t i = 0; i < link_count(page); i++) {
            size_t *depth = &depths[self->links[page][i]];
            *depth = min_u64(*depth, depths[page] + !is_redirect(page));
        }
    }
}

START_TEST(depth_is_the_shortest_path_in_any_order)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        world web;
        size_t depths[PAGES];
        make_web(&web, seed);
        find_depths(&web, depths);
        run_crawl(&web, seed % 2 == 0 ? CRAWL_SERIAL : CRAWL_RANKS, 0);
        for (size_t page = 0; page < PAGES; page++) {
            assert_quietly(web.has_row[page] == (depths[page] <= MAX_DEPTH));
        }
    }
}
END_TEST

START_TEST(a_page_limit_takes_the_same_pages_in_any_order)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        world web;
        bool first[PAGES];
        make_web(&web, seed);
        /* The higher limit is none, and must lose no page. */
        int64_t limit = seed % 2 == 0 ? 20 : PAGES;
        run_crawl(&web, CRAWL_SERIAL, limit < PAGES ? limit : 0);
        memcpy(first, web.has_row, sizeof first);
        run_crawl(&web, CRAWL_THREADS, limit);
        assert_quietly(memcmp(first, web.has_row, sizeof first) == 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, depth_is_the_shortest_path_in_any_order);
    tcase_add_test(tests, a_page_limit_takes_the_same_pages_in_any_order);
}
