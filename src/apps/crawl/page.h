/* A parsed reply: what any thread or rank reports to the frontier. */
#ifndef APPS_CRAWL_PAGE_H
#define APPS_CRAWL_PAGE_H

#include "apps/crawl/fetcher.h"

typedef struct page_report {
    uint64_t request_id;
    uint32_t status;
    address_class server;
    double retry_after;
    const char *error; /* or "" */
    uint64_t body_size;
    mr_bytes links;   /* distinct URLs in the page's order, a NUL after each */
    mr_bytes content; /* the value of the page's row; or the text of a robots.txt */
} page_report;

static inline bool page_is_redirect(const page_report *report)
{
    return report->status / 100 == 3 && report->links.size > 0;
}

/* Parses the reply, and appends its report. */
bool page_make_report(const fetch_reply *reply, const crawl_settings *config, buffer *out,
                      failure *why);

/* The report points into the cursor's bytes. */
bool page_read_report(cursor *in, page_report *report, failure *why);

/* Appends the value of the row of a URL that could not be asked for. */
bool page_describe_failure(const char *error, buffer *out, failure *why);

#endif
