/* Results that are N-dimensional arrays. Nothing here is collective.
 *
 * Cells are numbered from 0, the last dimension fastest, and travel in tiles: tile t has the
 * MR_TILE cells from t * MR_TILE on. The commit puts each tile in its place in the file, so a
 * result need not fit in memory. A tile that nobody emitted is NaN in an array of floats that is
 * `masked`, and 0 in any other. */
#ifndef MILLRACE_ARRAY_RESULTS_H
#define MILLRACE_ARRAY_RESULTS_H

#include <millrace/arrays.h>
#include <millrace/job.h>

enum {
    MR_TILE = 1024
};

/* From setup or bind, for the last stage: its result is these arrays. The first gives all of them
 * their dimensions and coordinates, but coordinates along other dimensions are left out. So an
 * input's variable, less a dimension, describes what is left when that is reduced.
 *
 * Arrays that have `data` come last, and are written as they are, with dimensions of their own.
 * The list is copied. What it points to must last until the run ends. */
MR_API void mr_job_set_arrays(mr_job *job, const mr_variable *arrays, size_t count);

/* After mr_job_set_arrays: each cell is an aggregate of the values that map emits for it, by one
 * function for each array that has no `data`. NaN is skipped. */
MR_API void mr_job_aggregate_cells(mr_job *job, const mr_aggregate *functions);

/* Instead of those two, no later than setup: the job joins its files, and its result is dataset 0
 * aggregated over the dimension with this name or number. Counts are integers, the rest doubles. */
MR_API void mr_job_aggregate_over(mr_job *job, const char *dimension, mr_aggregate function);

/* In the map of a job that aggregates cells: each element of a block of dataset 0, for the cell at
 * the same place along the result's dimensions. A copy of the block may point to other `data`. */
MR_API void mr_emit_array(mr_task *task, const mr_array *block);

/* Likewise: a value for each of `count` cells, from `first` on. */
MR_API void mr_emit_cells(mr_task *task, uint64_t first, const double *values, size_t count);

/* In the reduce of any other: a finished tile. Each is emitted once, and a partition's in order.
 * cells[i] has MR_TILE numbers for array i: int64_t if its elements are integers, else double. */
MR_API void mr_emit_tile(mr_task *task, uint64_t tile, const void *const *cells);

/* `hook` runs on rank 0 just before the commit. It can read global values and fill in the `data` of
 * arrays and coordinates, but not emit. */
MR_API void mr_job_set_commit_hook(mr_job *job, mr_hook_fn *hook);

#endif
