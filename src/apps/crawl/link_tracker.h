/* Which URLs belong to the crawl: it follows the links of finished pages, within the scope and the
 * limits on depth and pages, and queues each URL at its site. Pages may finish in any order. */
#ifndef APPS_CRAWL_LINK_TRACKER_H
#define APPS_CRAWL_LINK_TRACKER_H

#include "apps/crawl/scope.h"

typedef struct link_tracker {
    const crawl_settings *config;
    visited urls;
    uint64_t seed_count;    /* they have the first numbers */
    size_t seed_site_count; /* likewise */
    scope scope;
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
} link_tracker;

/* Queues the seeds. It borrows its arguments, and fails as a visited set does. */
bool link_tracker_open(link_tracker *self, const crawl_settings *config, size_t memory,
                       const char *folder, failure *why);
void link_tracker_close(link_tracker *self);

/* The URL is done with. One that got no row has no report, and does not count as a page. */
void link_tracker_finish(link_tracker *self, uint64_t number, const page_report *report);

/* The URL was in flight, and is to be next at its site. */
void link_tracker_requeue(link_tracker *self, uint64_t number);

#endif
