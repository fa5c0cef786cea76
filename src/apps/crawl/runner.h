/* A rank's side of the ranks mode, rank 0's too. The thread that talks to MPI keeps many transfers
 * going, and another parses, so that a hard page delays no heartbeat. */
#ifndef APPS_CRAWL_RUNNER_H
#define APPS_CRAWL_RUNNER_H

#include "apps/crawl/fetcher.h"
#include "base/executor.h"
#include "cluster/member.h"

typedef struct runner {
    const crawl_settings *config;
    member link;
    executor *threads;
    fetcher *client; /* NULL once the crawl is over */
    failure why;
} runner;

/* Collective. It starts zeroed but for `config`. Close it after a failure too. */
bool runner_open(runner *self, comm_handle world, rank_status *supervisor, outcome *ending,
                 failure *why);
void runner_close(runner *self);

/* Does what is due. Unless something happens, or `hurry`, it waits a little. */
void runner_poll(runner *self, bool hurry);

#endif
