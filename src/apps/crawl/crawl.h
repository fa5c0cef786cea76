/* A crawl as the one process that leads it sees it: the frontier, the rows and the result. */
#ifndef APPS_CRAWL_CRAWL_H
#define APPS_CRAWL_CRAWL_H

#include "apps/crawl/frontier.h"
#include "apps/crawl/row_sorter.h"
#include "result/commit/commit.h"
#include "supervisor/rank_status.h"

/* Starts zeroed but for `config` and `supervisor`. */
typedef struct crawl {
    const crawl_settings *config;
    rank_status *supervisor;
    staging_dir *space;
    frontier *front;
    row_sorter rows;
    double started;
    double last_progress;
    double last_refresh;
    bool ran_out_of_time;
    bool committed;
    uint32_t ranks_lost;
    failure why;
} crawl;

/* Refuses an unusable output before any request is made. */
bool crawl_open(crawl *self);

/* Checks signals, the time limit and the progress lines. Call it several times a second. */
void crawl_poll(crawl *self);
void crawl_take_signal(crawl *self, int number);

/* Once the frontier is finished. It leaves `self->why` alone, so it may run on another thread. */
bool crawl_commit(crawl *self, failure *why);

/* Tells the user how it went, and clears away all but the result. */
void crawl_close(crawl *self);

#endif
