/* Which URLs belong to the crawl: it follows the links of finished pages, within the scope and the
 * limits on depth and pages, and queues each URL at its site. Pages may finish in any order. */
#ifndef CRAWL_TRAIL_H
#define CRAWL_TRAIL_H

#include "crawl/scope.h"

typedef struct trail {
    const crawl_settings *chosen;
    visited urls;
    uint64_t seed_count;    /* they have the first numbers */
    size_t seed_site_count; /* likewise */
    scope within;
    uint32_t *listed; /* the sites with URLs waiting, and some that had */
    size_t listed_count;
    size_t listed_capacity;
    bool depth_first;
    url_queue to_follow; /* finished pages whose links are to be followed, or followed again */

    /* Under --max-pages, links are followed and URLs are queued strictly by number. */
    uint64_t followed;
    uint64_t queued;
    uint64_t allowance;

    buffer links;
    failure *why;
} trail;

/* Queues the seeds. It borrows its arguments, and fails as a visited set does. */
bool trail_open(trail *self, const crawl_settings *chosen, size_t memory, const char *folder,
                failure *why);
void trail_close(trail *self);

/* The URL is done with. One that got no row has no report, and does not count as a page. */
void trail_finish(trail *self, uint64_t number, const page_report *report);

/* The URL was in flight, and is to be next at its site. */
void trail_put_back(trail *self, uint64_t number);

#endif
