#include "apps/kv/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "apps/kv/glob.h"
#include "apps/kv/tree.h"
#include "apps/kv/write_log.h"
#include "base/array.h"

enum {
    MOST_SCANS = 1024,
    DEFAULT_COUNT = 1000,
    MOST_COUNT = 10000, /* other clients wait meanwhile */
    FULL_PAGE_SIZE = 1024 * 1024
};

typedef struct saved_cursor {
    uint64_t number; /* its remainder by MOST_SCANS is its scan */
    tree_position position;
} saved_cursor;

struct kv_cursors {
    uint64_t serial;
    size_t scans_begun;
    /* Each scan's last two, so that a call can be repeated after a lost reply. */
    saved_cursor scans[MOST_SCANS][2];
};

typedef struct scan_page {
    mr_bytes pattern;
    uint64_t count; /* of keys to look at */
    bool wants_strings;
    buffer keys;
    size_t key_count;
} scan_page;

kv_cursors *scan_cursors_new(failure *why)
{
    kv_cursors *cursors = array_new(1, sizeof *cursors, why);
    struct timespec now = {0};
    if (cursors != NULL && clock_gettime(CLOCK_REALTIME, &now) == 0) {
        /* In microseconds, so that a restarted server does not know the cursors of the last. */
        cursors->serial = (uint64_t)(now.tv_sec % 1000000 * 1000000 + now.tv_nsec / 1000);
    }
    return cursors;
}

static bool read_options(const kv_call *call, scan_page *page)
{
    bool ok = argument_count(call) % 2 == 1;
    for (size_t i = 1; ok && i < argument_count(call); i += 2) {
        mr_bytes value = argument(call, i + 1);
        if (resp_is_keyword(argument(call, i), "match")) {
            page->pattern = value;
        } else if (resp_is_keyword(argument(call, i), "type")) {
            page->wants_strings = resp_is_keyword(value, "string");
        } else {
            ok = resp_is_keyword(argument(call, i), "count") &&
                 resp_parse_number(value, &page->count) && page->count > 0;
        }
    }
    return ok;
}

static void add_key(scan_page *page, mr_bytes key)
{
    if (page->wants_strings && glob_matches(page->pattern, key)) {
        resp_put_bulk(&page->keys, key);
        page->key_count++;
    }
}

/* All on the first page: a fold could later move them to a part of the tree that was passed. */
static void add_write_log_keys(kv_txn *txn, scan_page *page)
{
    size_t slot = 0;
    for (mr_bytes key; (key = write_log_next_key(txn, &slot)).data != NULL;) {
        if (tree_get(txn, key).data == NULL) {
            add_key(page, key);
        }
    }
}

/* False at the end of the tree. */
static bool add_tree_keys(kv_txn *txn, tree_position *position, scan_page *page)
{
    for (uint64_t left = min_u64(page->count, MOST_COUNT);
         left > 0 && page->keys.size < FULL_PAGE_SIZE; left--) {
        mr_bytes key = tree_next_key(txn, position);
        if (key.data == NULL) {
            return false;
        }
        add_key(page, key);
    }
    return true;
}

static void put_page(buffer *reply, uint64_t next, scan_page *page)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, next);
    resp_put_array(reply, 2);
    resp_put_bulk(reply, mr_string(number));
    resp_put_array(reply, page->key_count);
    buffer_append(reply, page->keys.data, page->keys.size);
    reply->failed |= page->keys.failed;
    buffer_free(&page->keys);
}

void scan_run(const kv_call *call)
{
    kv_cursors *cursors = call->caller->cursors;
    scan_page page = {.pattern = mr_string("*"), .count = DEFAULT_COUNT, .wants_strings = true};
    uint64_t given = 0;
    if (!resp_parse_number(argument(call, 0), &given) || !read_options(call, &page)) {
        resp_put_error(call->reply, "ERR syntax error");
        return;
    }
    size_t scan = given % MOST_SCANS;
    size_t used = cursors->scans[scan][1].number == given;
    tree_position position = {0};
    if (given == 0) {
        add_write_log_keys(call->txn, &page);
    } else if (cursors->scans[scan][used].number == given) {
        position = cursors->scans[scan][used].position;
    } else {
        resp_put_error(call->reply, "ERR invalid cursor: scan again from 0");
        return;
    }
    uint64_t next = 0;
    if (add_tree_keys(call->txn, &position, &page)) {
        scan = given == 0 ? cursors->scans_begun++ % MOST_SCANS : scan;
        next = ++cursors->serial * MOST_SCANS + scan;
        cursors->scans[scan][1 - used] = (saved_cursor){next, position};
    }
    put_page(call->reply, next, &page);
}
