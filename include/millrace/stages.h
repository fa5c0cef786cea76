/* Chains and loops: several stages in one launch. Nothing here is collective.
 *
 * A job is its own first stage. The rows of each stage stay with the ranks that made them, in
 * memory while they fit, and are the input of the next; the rows of the last are the result. */
#ifndef MILLRACE_STAGES_H
#define MILLRACE_STAGES_H

#include <millrace/job.h>

/* Appends a stage, which takes the setters of job.h. It gets its input by mr_job_set_row_map; with
 * no map the rows go straight to its reduce, and its types default to theirs. The job owns it, and
 * shares its options and state with it. May be called from setup. */
MR_API mr_job *mr_job_add_stage(mr_job *job, const char *name);

/* The stage maps the job's input again, in the job's format, instead of the rows before it. */
MR_API void mr_job_reread_input(mr_job *stage);

/* Decides on rank 0, from mr_global and mr_round, whether a loop goes round again. It may call
 * mr_fail and mr_count, but not emit, and only reads the job's state. */
typedef bool mr_again_fn(mr_task *task);

/* Each time `last` ends, goes back to `first` with its rows while `again` says so. The two may be
 * one stage, but not the job itself. */
MR_API void mr_job_set_loop(mr_job *first, mr_job *last, mr_again_fn *again);

/* How many times this stage has run before. */
MR_API uint64_t mr_round(const mr_task *task);

/* In the map of a later stage: the number of this row, or of a batch's first, among all the rows of
 * the stage before. They count from 0, through its partitions in turn. */
MR_API uint64_t mr_row_number(const mr_task *task);

/* Aggregates a number into a global value. Like a counter it counts each task once, but it starts
 * afresh in each stage that adds to it, and later stages can read it on every rank. */
MR_API void mr_add_global(mr_task *task, const char *name, mr_aggregate aggregate, double value);

/* The value from the latest finished stage that added to it, or `fallback` if none has. */
MR_API double mr_global(const mr_task *task, const char *name, double fallback);

#endif
