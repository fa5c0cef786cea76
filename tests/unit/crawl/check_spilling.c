/* The visited set and the row sorter, with far more in them than their memory holds. */
#include "support.h"

#include <signal.h>
#include <sys/resource.h>

#include "apps/crawl/row_sorter.h"
#include "apps/crawl/visited.h"
#include "base/quantity.h"

enum {
    COUNT = 20000,
    STRIDE = 7919 /* shares no factor with COUNT */
};

static mr_bytes name_of(uint64_t number, buffer *name)
{
    buffer_clear(name);
    buffer_printf(name, "http://site.test/%08u", (unsigned)number);
    return buffer_bytes(name);
}

START_TEST(urls_keep_their_numbers_and_places)
{
    visited urls;
    url_queue queue = {0};
    buffer name = {0};
    buffer loaded = {0};
    uint64_t number = 0;
    assert_ok(visited_open(&urls, 4 * MIB, ".", &cause));
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_quietly(visited_add(&urls, name_of(i, &name), &number) && number == i);
        visited_push_back(&urls, &queue, number);
    }
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_quietly(visited_pop(&urls, &queue) == i);
        assert_quietly(!visited_add(&urls, name_of(i, &name), &number) && number == i);
        assert_quietly(
            mr_equal(mr_string(visited_load_url(&urls, i, &loaded)), buffer_bytes(&name)));
    }
    assert_ok(queue.first == 0 && !failure_is_set(&cause));
    visited_close(&urls);
    buffer_free(&name);
    buffer_free(&loaded);
}
END_TEST

START_TEST(a_scratch_folder_that_fails_is_named)
{
    visited urls;
    assert_fails(visited_open(&urls, MIB, "missing", &cause), "scratch file in missing");
    visited_close(&urls);
}
END_TEST

START_TEST(a_full_disk_is_named)
{
    visited urls;
    struct rlimit before;
    buffer name = {0};
    uint64_t number = 0;
    assert_ok(visited_open(&urls, MIB, ".", &cause) && getrlimit(RLIMIT_FSIZE, &before) == 0 &&
              signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    int limited = setrlimit(RLIMIT_FSIZE, &(struct rlimit){256 * KIB, before.rlim_max});
    for (uint64_t i = 0; i < COUNT; i++) {
        visited_add(&urls, name_of(i, &name), &number);
    }
    ck_assert(setrlimit(RLIMIT_FSIZE, &before) == 0 && limited == 0);
    assert_fails(!failure_is_set(&cause), "scratch file in .");
    visited_close(&urls);
    buffer_free(&name);
}
END_TEST

static bool expect_next(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    uint64_t *seen = context;
    buffer name = {0};
    bool ok = mr_equal(key, name_of((*seen)++, &name)) && mr_equal(value, key);
    buffer_free(&name);
    return ok || fail(why, "a row is out of place");
}

START_TEST(rows_leave_in_order)
{
    row_sorter rows = row_sorter_make(64 * KIB, ".");
    buffer name = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        mr_bytes key = name_of(i * STRIDE % COUNT, &name);
        assert_quietly(row_sorter_add(&rows, key, key, &cause) && rows.buffered.size <= 64 * KIB);
    }
    uint64_t seen = 0;
    assert_ok(row_sorter_drain(&rows, (record_sink){expect_next, &seen}, &cause));
    ck_assert_uint_eq(seen, COUNT);
    row_sorter_free(&rows);
    buffer_free(&name);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, urls_keep_their_numbers_and_places);
    tcase_add_test(tests, a_scratch_folder_that_fails_is_named);
    tcase_add_test(tests, a_full_disk_is_named);
    tcase_add_test(tests, rows_leave_in_order);
}
