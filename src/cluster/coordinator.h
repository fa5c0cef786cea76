/* Rank 0's side of the cluster: the event loop that starts the ranks, keeps them alive with
 * heartbeats, and finds the lost. The application that runs on it supplies the hooks. */
#ifndef CLUSTER_COORDINATOR_H
#define CLUSTER_COORDINATOR_H

#include "cluster/failure_detector.h"
#include "cluster/stderr_writer.h"

/* Each gets the `context`. All but the last run on the thread that talks to MPI. */
typedef struct coordinator_hooks {
    void *context;
    void (*on_message)(void *context, uint32_t rank, const cluster_message *received);
    void (*on_rank_lost)(void *context, uint32_t rank, const char *cause);
    void (*on_poll)(void *context);
    /* Rank 0's own turn as a member. Unless `hurry`, it may sleep a little. */
    void (*poll_member)(void *context, bool hurry);
    void (*refresh_leases)(void *context, failure *why);
} coordinator_hooks;

typedef struct coordinator {
    coordinator_hooks hooks;
    const member *local;
    executor *threads; /* which `poll_member` collects */
    membership members;
    failure_detector detector;
    stderr_writer errors;
    double last_heartbeat;
} coordinator;

/* Once `why` is set, the run is ending. Close it after a failure too. */
bool coordinator_open(coordinator *self, const member *local, executor *threads,
                      coordinator_hooks hooks, failure *why);
void coordinator_close(coordinator *self);

/* One turn of the event loop. */
void coordinator_poll(coordinator *self);

/* Starts the ranks, and waits until all are ready or lost. */
bool coordinator_start(coordinator *self, const char *staging_dir);

/* Work that may block. It runs on the disk thread while the event loop goes on, so it may change
 * only what the hooks leave alone. */
typedef bool blocking_step(void *context, failure *why);

/* Runs a step with the hooks' context, unless the run is ending. False if it is ending by then. */
bool coordinator_run(coordinator *self, blocking_step *step);

/* Runs a step in any case, and leaves its failure in `why`. */
bool coordinator_run_always(coordinator *self, blocking_step *step, void *context, failure *why);

/* Waits until all that this thread has said is written. */
void coordinator_flush_stderr(coordinator *self);

#endif
