/* The sites that a crawl may visit: those of its seeds, and those that --allow names. */
#ifndef APPS_CRAWL_SCOPE_H
#define APPS_CRAWL_SCOPE_H

#include <jansson.h>

#include "apps/crawl/site.h"

/* Starts zeroed but for `config`. Adding a site may move the others. */
typedef struct scope {
    const crawl_settings *config;
    site *sites;
    size_t count;
    size_t capacity;
    json_t *numbers; /* of each origin's site */
} scope;

bool scope_contains(const scope *self, const char *url);

/* Gives the number of the URL's site, which is added if it is new. */
bool scope_enter(scope *self, const char *url, uint32_t *number, failure *why);

void scope_free(scope *self);

#endif
