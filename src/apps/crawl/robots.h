/* The rules of a robots.txt for one crawler, as RFC 9309 defines them. */
#ifndef APPS_CRAWL_ROBOTS_H
#define APPS_CRAWL_ROBOTS_H

#include "base/buffer.h"

enum {
    ROBOTS_MOST_SIZE = 512 * 1024
};

/* Zeroed, it allows everything. */
typedef struct robots {
    buffer rules; /* for each, '+' or '-', a pattern and a NUL */
    double crawl_delay;
} robots;

/* The name that a User-Agent begins with: "millrace" of "millrace/1.0". */
mr_bytes robots_product_token(mr_bytes user_agent);

/* Any text is a robots.txt: it fails only for want of memory. */
bool robots_parse(mr_bytes text, const char *user_agent, robots *parsed, failure *why);

/* `path` includes the query. False with `why` set for want of memory. */
bool robots_allow(const robots *parsed, const char *path, failure *why);

void robots_free(robots *parsed);

#endif
