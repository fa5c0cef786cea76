/* The serial and threads modes: a fixed pool around the locked frontier, each thread with one
 * request at a time. The caller's thread is the first of them, and in serial mode the only one. */
#ifndef APPS_CRAWL_POOL_H
#define APPS_CRAWL_POOL_H

#include "apps/crawl/crawl.h"

/* Returns once the frontier is finished, and says whether that went well. */
bool pool_fetch_all(crawl *state);

#endif
