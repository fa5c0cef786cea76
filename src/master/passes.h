/* A pass runs a scheduler over a stage's splits: once to sample keys, if need be, and once for
 * real. passes.c begins and ends it, resume.c adds saved work, and dispatch.c drives it. */
#ifndef MASTER_PASSES_H
#define MASTER_PASSES_H

#include "base/string_list.h"
#include "master/master.h"
#include "master/prefetch.h"
#include "sched/scheduler.h"
#include "worker/protocol.h"

/* From here on one rank is a small price for a master that no task can slow down or crash. */
#define RANKS_FOR_IDLE_MASTER 16

typedef struct current_pass {
    scheduler *sched;
    prefetcher *prefetch; /* while the pass runs, if it reads a compressed stream */
    uint32_t number;
    uint32_t forgotten; /* the number of the latest pass that does not count */
    bool is_sample;     /* or a prescan: it has no output */
    bool is_running;
    bool is_complete;
    bool is_stopping;
    bool has_stopped;
    bool rows_are_lost;
    double last_tick;
    buffer wave;           /* the ranks and partitions of the coming wave */
    buffer reduce_entries; /* of uint32_t: each reduce attempt's number in the event log */

    /* The segments that the checkpoint holds, by their number in the scheduler. */
    string_list saved_paths;
    buffer saved_split_counts; /* of uint32_t */
} current_pass;

/* False with no failure set if the rows that the stage reads were lost, or a guess is refuted. */
bool passes_run(master *self);
bool passes_run_prescan(master *self);
bool passes_run_farm(master *self);
/* Whether rank 0 takes tasks while other ranks do. */
bool passes_use_master(const master *self);

/* After a pass over other splits than the job's: the next one is as the first. */
void passes_forget(current_pass *latest);

static inline bool passes_have_run(const current_pass *latest)
{
    return latest->number > latest->forgotten;
}

void passes_free(current_pass *latest);

/* Ends the pass if the rank had rows that its tasks may read. */
void passes_check_rows(master *self, uint32_t lost_rank);

/* A blocking step. */
bool resume_saved_work(void *context, failure *why);

void dispatch_event(master *self, event happened, const message *cause);
void dispatch_answer(master *self, uint32_t rank, const message *answer);

/* Returns whether a tick was due. */
bool dispatch_tick(master *self);

#endif
