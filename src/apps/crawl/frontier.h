/* What to fetch next. Requests go out to owners, which are threads or ranks, and reports come back
 * in any order; that order changes no row. It holds no lock, clock or socket. */
#ifndef APPS_CRAWL_FRONTIER_H
#define APPS_CRAWL_FRONTIER_H

#include "apps/crawl/page.h"
#include "record/codec.h"

typedef struct crawl_counts {
    uint64_t rows;
    uint64_t pages; /* rows with a 2xx status */
    uint64_t redirects;
    uint64_t failures;
    uint64_t cut; /* pages with an error */
    uint64_t body_bytes;
    uint64_t disallowed;
    uint64_t retries;
    uint64_t handed_out_again;
    uint64_t unvisited; /* known, and as yet neither a row nor disallowed */
} crawl_counts;

typedef struct frontier frontier;

/* Starts from the seeds. It borrows all its arguments: any later failure goes to `why` too, and
 * from then on it is finished. */
frontier *frontier_new(const crawl_settings *config, size_t memory, const char *scratch_folder,
                       record_sink rows, failure *why);
void frontier_free(frontier *self);

/* Gives a request, which lasts until the next call. If there is none, `ready_at` is when there may
 * be, or INFINITY if that takes a report. */
bool frontier_take(frontier *self, uint32_t owner, double now, fetch_request *request,
                   double *ready_at);

void frontier_report(frontier *self, uint32_t owner, const page_report *report, double now);

/* Its requests are handed out again. It must send no more reports. */
void frontier_lose_owner(frontier *self, uint32_t owner);

/* From here on it gives no requests. */
void frontier_stop(frontier *self);

/* Whether nothing is in flight, and nothing more will be. */
bool frontier_is_finished(const frontier *self);

crawl_counts frontier_counts(const frontier *self);

/* The origin of a seed's site that seems to be down, or NULL. */
const char *frontier_find_down_site(const frontier *self);

#endif
