/* A worker: it takes the master's requests, hands the work to its threads, and answers. Every rank
 * has one, rank 0 too. All calls here are for the thread that talks to MPI. */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include "base/executor.h"
#include "cluster/member.h"
#include "job/settings.h"

/* What the worker and the master of one rank share. */
typedef struct rank_context {
    const mr_job *job;
    settings config;
    comm *ranks;
    executor *threads;
    mailbox *mail; /* the worker's */
    rank_status *supervisor;
} rank_context;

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

const member *worker_member(const worker *self);

/* Once it is ready. */
const char *worker_scratch(const worker *self);

#endif
