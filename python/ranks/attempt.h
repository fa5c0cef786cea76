/* The callbacks of a job of Python functions. Each attempt gives its input to the rank's worker a
 * frame at a time, when that asks for more, and emits what comes back. _task.py is the other side.
 */
#ifndef PYTHON_RANKS_ATTEMPT_H
#define PYTHON_RANKS_ATTEMPT_H

#include "interpreter.h"
#include "tables.h"

/* The job's state. The first five are set for each job, and the rest starts zeroed. */
typedef struct attempts {
    interpreter *worker;
    mr_bytes plan; /* the pickled functions */
    const char *cache_folder;
    uint32_t node;
    const mr_schema *schema; /* of the result, if that is a table */

    pid_t informed; /* the worker that has this job's plan */
    bool knows_variable;
    bool is_under_way; /* the worker has begun this attempt, and waits for input */
    frame out;
    buffer in;

    /* Input that is held back to fill a frame. */
    uint64_t first_item;
    uint64_t item_count;
    joined_batch batch;
    buffer path;
    uint64_t rows_before;
    bool counts_from_start; /* of the file */
    buffer starts_key;
    buffer sizes;
    buffer values;
} attempts;

void attempts_free(void *state);

mr_hook_fn attempt_begin, attempt_end;
mr_map_fn attempt_map_item, attempt_map_lines, attempt_map_array;
mr_batch_fn attempt_map_batch;
mr_row_fn attempt_map_value;
mr_reduce_fn attempt_reduce;

#endif
