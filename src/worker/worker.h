/* A worker: it obeys the master's messages, hands the work to its threads, and answers. Every rank
 * has one, rank 0 too. All calls here are for the thread that talks to MPI. */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include "base/counters.h"
#include "base/executor.h"
#include "comm/mailbox.h"
#include "job/settings.h"
#include "supervisor/rank_status.h"

/* What the worker and the master of one rank share. */
typedef struct rank_context {
    const mr_job *job;
    settings config;
    comm *ranks;
    executor *threads;
    mailbox *mail; /* the worker's */
    rank_status *supervisor;
    /* Seconds in which this process was running, so that suspending a job loses no rank. */
    double awake;
} rank_context;

/* How the job ended, as every rank learns it. */
typedef struct outcome {
    failure why;
    counters totals;
    bool damaged;  /* MPI cannot be finalised, only aborted */
    bool deserted; /* the master fell silent, so nobody else will end the job */
} outcome;

typedef struct worker worker;

/* With a `cannot_start` that is set, it only tells the master so. It fills in `ending`. */
worker *worker_new(rank_context *context, const failure *cannot_start, outcome *ending,
                   failure *why);

/* Waits for its threads' work items. */
void worker_free(worker *self);

/* Does what is due. Unless something happens, or `hurry`, it first sleeps a little. */
void worker_poll(worker *self, bool hurry);

bool worker_has_ended(const worker *self);
bool worker_is_busy(const worker *self);

/* How often each side shows the other that it lives. */
double heartbeat_interval(const settings *config);

#endif
