/* The serial and threads modes: a fixed pool around the locked frontier, each thread with one
 * request at a time. The caller's thread is the first of them, and in serial mode the only one. */
#ifndef CRAWL_POOL_H
#define CRAWL_POOL_H

#include "crawl/crawl.h"

/* Returns once the frontier is finished, and says whether that went well. */
bool pool_fetch_all(crawl *state);

#endif
