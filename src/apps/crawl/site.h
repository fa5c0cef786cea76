/* Politeness towards one site, which is a scheme, host and port: its robots.txt, the pace of
 * requests and the cap on connections. Time is an argument, so that tests need no clock. */
#ifndef APPS_CRAWL_SITE_H
#define APPS_CRAWL_SITE_H

#include "apps/crawl/page.h"
#include "apps/crawl/robots.h"
#include "apps/crawl/visited.h"

#define NO_OWNER UINT32_MAX

typedef enum site_stage {
    SITE_NEEDS_ROBOTS,
    SITE_AWAITS_ROBOTS,
    SITE_OPEN,
    SITE_FORBIDDEN, /* its URLs get no rows */
    SITE_FAILED     /* its URLs get rows with `error` */
} site_stage;

/* It stays with the thread or rank that first used it, which keeps it open between requests. */
typedef struct site_connection {
    uint32_t owner;
    bool busy;
    uint64_t url; /* the number of what it fetches, unless that is robots.txt */
} site_connection;

typedef struct site {
    const crawl_settings *config;
    char *origin;
    site_stage stage;
    char *error;
    char *robots_url;
    address_class robots_redirected_by; /* if `robots_url` is out of scope */
    uint8_t robots_redirects;
    uint8_t robots_retries;
    robots rules;
    double last_start;
    double paused_until;
    site_connection *connections;
    uint64_t pages;
    uint64_t unavailable; /* rows with no answer, a 429 or a 5xx */
    url_queue waiting;
    bool is_listed; /* among the sites that have URLs waiting */
} site;

/* Free it after a failure too. */
bool site_init(site *self, mr_bytes origin, const crawl_settings *config, failure *why);
void site_free(site *self);

/* When `owner` may next take one of its URLs; INFINITY if only an answer can change that. */
double site_ready_at(const site *self, uint32_t owner);

/* Starts a request, once the site is ready. Returns the number of its connection. */
uint32_t site_connect(site *self, uint32_t owner, double now, uint64_t url);

/* Pauses or gives up the site if the report asks for that. Returns whether to ask again, and counts
 * that in `retries`. */
bool site_backs_off(site *self, const page_report *report, double now, uint8_t *retries,
                    failure *why);

/* Takes the answer to the request for `robots_url`. `in_scope` is for its redirect, if any. */
bool site_take_robots(site *self, const page_report *report, bool in_scope, double now,
                      failure *why);

void site_count_row(site *self, uint32_t status);

/* Whether its robots.txt answered with a server error, or more URLs were unavailable than gave
 * pages. */
bool site_is_down(const site *self);

#endif
