/* A rank's side of the ranks mode, rank 0's too. The thread that talks to MPI keeps many transfers
 * going, and another parses, so that a hard page delays no heartbeat. */
#ifndef APPS_CRAWL_RUNNER_H
#define APPS_CRAWL_RUNNER_H

#include "apps/crawl/fetcher.h"
#include "worker/worker.h"

typedef struct runner {
    const crawl_settings *config;
    rank_status *supervisor;
    outcome *ending;
    comm *ranks;
    mailbox *mail;
    executor *threads;
    fetcher *client; /* NULL once the crawl is over */
    bool has_ended;
    bool has_reported_failure;
    failure why;

    /* In seconds for which this process was running, so that suspending a job loses no rank. */
    double awake;
    double last_clock;
    double last_received;
    double last_sent;
} runner;

/* Collective. It starts zeroed but for the first three. Close it after a failure too. */
bool runner_open(runner *self, comm_handle world, failure *why);
void runner_close(runner *self);

/* Does what is due. Unless something happens, or `hurry`, it waits a little. */
void runner_poll(runner *self, bool hurry);

double runner_heartbeat_interval(const runner *self);

#endif
