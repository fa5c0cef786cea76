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
 * one stage. If `first` is the job itself, each round reads the input again instead. */
MR_API void mr_job_set_loop(mr_job *first, mr_job *last, mr_again_fn *again);

/* How many times this stage has run before. */
MR_API uint64_t mr_round(const mr_task *task);

/* In the map of a later stage: the number of this row, or of a batch's first, among all the rows of
 * the stage before. They count from 0, through its partitions in turn. */
MR_API uint64_t mr_row_number(const mr_task *task);

/* How many partitions this stage has. */
MR_API uint32_t mr_partition_count(const mr_task *task);

/* Caches. The rows of `source` stay on their ranks while a stage still uses them; in a loop, each
 * run of `source` replaces them. These stages, and those between, have the same number of
 * partitions, and a partition runs on one rank in all of them. So stages with the same
 * partitioner, or with none, find a key in the same partition. */

/* The stage's tasks may call mr_next_cached. `source` is an earlier stage, or any in its loop. */
MR_API void mr_job_use_cache(mr_job *stage, mr_job *source);

/* The stage maps the rows of an earlier stage, instead of the rows before it. */
MR_API void mr_job_map_cache(mr_job *stage, mr_job *source);

/* In reduce, in the map of rows, and in their hooks: gives the next row of this task's partition of
 * the cache, in the order that `source` emitted them. The row lasts until the next is taken. False
 * after the last, and if `source` has not run yet. */
MR_API bool mr_next_cached(mr_task *task, const mr_job *source, mr_bytes *key, mr_bytes *value);

/* Gives the value of the next cached row with this key, and passes the rows before it. The cache
 * must be in key order. Call it until it is false to get all. */
MR_API bool mr_find_cached(mr_task *task, const mr_job *source, mr_bytes key, mr_bytes *value);

/* Dense keys: MR_INT64 keys from 0, with few gaps. They come in blocks, and block b goes to
 * partition b % mr_partition_count. */
enum {
    MR_DENSE_BLOCK = 8192
};

/* As mr_job_set_aggregate, but in an array that the key indexes: nothing is hashed or sorted. */
MR_API void mr_job_set_dense_aggregate(mr_job *stage, mr_aggregate aggregate);

/* Emits pairs with MR_INT64 keys. `values` is an array of int64_t or double, as declared. */
MR_API void mr_emit_dense(mr_task *task, const int64_t *keys, const void *values, size_t count);

/* In map, for an MR_SUM of doubles: the running sums of `count` keys, to add to in place until the
 * callback returns. A sum that stays 0 counts as no value. NULL if memory does not reach these
 * keys; use mr_emit_dense then. */
MR_API double *mr_dense_sums(mr_task *task, int64_t first, size_t count);

/* In place of reduce: gets the MR_DENSE_BLOCK totals of each block that has any value, in order. A
 * key without values has 0 for MR_SUM, and the type's largest or least value for MR_MIN or MR_MAX.
 */
typedef void mr_dense_reduce_fn(mr_task *task, int64_t first_key, const void *totals);
MR_API void mr_job_set_dense_reduce(mr_job *stage, mr_dense_reduce_fn *reduce);

/* Aggregates a number into a global value. Like a counter it counts each task once, but it starts
 * afresh in each stage that adds to it, and later stages can read it on every rank. */
MR_API void mr_add_global(mr_task *task, const char *name, mr_aggregate aggregate, double value);

/* The value from the latest finished stage that added to it, or `fallback` if none has. */
MR_API double mr_global(const mr_task *task, const char *name, double fallback);

/* Aggregates numbers into the elements of a global vector from `first` on. The vector grows as
 * needed, up to mr_size_limit bytes. Elements that get no value hold 0, or an infinity for MR_MIN
 * and MR_MAX. A global value is a vector's first element. */
MR_API void mr_add_global_vector(mr_task *task, const char *name, mr_aggregate aggregate,
                                 size_t first, const double *values, size_t count);

/* As mr_global. It lasts as long as the task. NULL, with a count of 0, if no stage added to it. */
MR_API const double *mr_global_vector(const mr_task *task, const char *name, size_t *count);

#endif
