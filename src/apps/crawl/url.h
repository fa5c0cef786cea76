/* URLs in the crawl's one spelling: absolute, http or https, in ASCII, with the host in lower case
 * and a path, and without a default port, dot segments, credentials or fragment. */
#ifndef APPS_CRAWL_URL_H
#define APPS_CRAWL_URL_H

#include "base/buffer.h"

enum {
    URL_MOST_SIZE = 8000
};

/* Replaces the contents of `url` with what `link` means on the page `base` (in this spelling, or
 * NULL), and leaves a NUL after it. False if that is no such URL, or if `url` ran out of memory. */
bool url_resolve(const char *base, mr_bytes link, buffer *url);

/* Of a URL as it was typed. */
bool url_has_credentials(const char *typed);

/* The scheme, host and port, as in "http://example.org:8080". The path follows it. */
mr_bytes url_origin(const char *url);

/* A pattern is an origin in which * stands for any characters. */
bool origin_pattern_is_valid(const char *pattern);
bool origin_pattern_matches(const char *pattern, const char *origin);

#endif
