/* The map side of `reduce`: adds a split's blocks into the states of the cells that they reach. */
#ifndef JOBS_ARRAY_ACCUMULATOR_H
#define JOBS_ARRAY_ACCUMULATOR_H

#include "array/reduction.h"

/* The key of an emitted pair is a tile. Its value is this header, and then for `count` cells either
 * each statistic's states, or a double each and, if the job has weights, a weight each. */
typedef struct tile_range {
    uint16_t first;
    uint16_t count;
    bool has_states;
    uint8_t unused[3];
} tile_range;

typedef struct accumulator accumulator;

/* Whether the states of one step along the first axis exceed the memory. */
bool accumulator_needs_series(const reduction *plan, size_t memory);

/* Borrows the plan. NULL without memory. */
accumulator *accumulator_new(const reduction *plan, size_t memory);
void accumulator_free(accumulator *self);

/* Adds the task's block. It emits what it holds whenever its memory is full. */
void accumulator_add(accumulator *self, mr_task *task);
void accumulator_flush(accumulator *self, mr_task *task);

#endif
