/* Collects pairs of a left and a right row, and emits them as rows of the result. */
#ifndef JOBS_TABLE_JOIN_OUTPUT_H
#define JOBS_TABLE_JOIN_OUTPUT_H

#include "table/join/join.h"

enum {
    MOST_PAIRS = 1024
};

typedef struct join_output {
    mr_task *task;
    const join_plan *plan;
    mr_builder *builder;
    const mr_batch *batches[SIDES];
    size_t count;
    size_t capacity; /* fewer than MOST_PAIRS where rows are long */
    uint32_t rows[SIDES][MOST_PAIRS];
} join_output;

void join_output_begin(join_output *output, mr_task *task, const join_plan *plan);

/* Emits the last rows. */
void join_output_end(join_output *output);

/* Names the views that the next pairs come from, and the most bytes that a pair of their rows has.
 * One may be NULL. A pair may lack its left row only then, or if both hold the same keys. */
void join_output_use(join_output *output, const mr_batch *left, const mr_batch *right,
                     size_t pair_bytes);

/* Copies the pairs, so that their batches are no longer needed. */
void join_output_flush(join_output *output);

/* Either row may be MR_NULL_ROW. */
static inline void join_output_add(join_output *output, uint32_t left, uint32_t right)
{
    output->rows[LEFT][output->count] = left;
    output->rows[RIGHT][output->count] = right;
    if (++output->count == output->capacity) {
        join_output_flush(output);
    }
}

#endif
