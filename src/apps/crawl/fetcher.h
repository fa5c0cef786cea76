/* HTTP and HTTPS requests, any number at once on one thread. It follows no redirect: the frontier
 * decides on each URL. */
#ifndef APPS_CRAWL_FETCHER_H
#define APPS_CRAWL_FETCHER_H

#include "apps/crawl/address.h"
#include "apps/crawl/settings.h"
#include "base/buffer.h"

typedef struct fetch_request {
    uint64_t request_id; /* the frontier's, to know the answer by */
    bool for_robots;
    const char *url;
    address_class redirected_by; /* for a URL out of scope, the server that named it */
} fetch_request;

typedef enum body_kind {
    BODY_IGNORED, /* not text, or not of a success */
    BODY_UNDECLARED,
    BODY_HTML,
    BODY_XHTML,
    BODY_TEXT
} body_kind;

typedef struct fetch_reply {
    fetch_request request;
    uint32_t status;    /* 0 if there was no answer */
    char error[256];    /* why there is no answer, or only a part of one; or "" */
    bool is_too_large;  /* that is the error */
    double retry_after; /* in seconds; negative if the server did not say */
    address_class server;
    buffer location;
    buffer refresh; /* that header, with a NUL after it */
    char content_type[256];
    body_kind kind;
    buffer body;
} fetch_reply;

/* Once for the process, before it has threads. */
bool fetcher_start_library(const crawl_settings *config, failure *why);
void fetcher_end_library(void);

typedef struct fetcher fetcher;

/* It keeps connections open for about `transfers` at once. */
fetcher *fetcher_new(const crawl_settings *config, uint32_t transfers, failure *why);

/* Abandons what is in flight. */
void fetcher_free(fetcher *self);

/* Copies the request. */
bool fetcher_begin(fetcher *self, const fetch_request *request, failure *why);

/* A finished request, or NULL: after at most `seconds`, or on a failure of our own. A server's
 * failure is a reply. */
fetch_reply *fetcher_next(fetcher *self, double seconds, failure *why);

void fetch_reply_free(fetch_reply *reply);

#endif
