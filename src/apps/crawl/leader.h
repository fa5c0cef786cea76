/* Rank 0's side of the ranks mode: it hands the frontier's URLs to the runners, and hands out again
 * those of a rank that is lost. */
#ifndef APPS_CRAWL_LEADER_H
#define APPS_CRAWL_LEADER_H

#include "apps/crawl/crawl.h"
#include "apps/crawl/runner.h"

/* Runs the whole crawl, from crawl_open to crawl_close, and releases the runners. False if it could
 * not even do that. */
bool leader_run(crawl *state, runner *local);

#endif
