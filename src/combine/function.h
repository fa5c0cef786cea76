/* An aggregate function is a state, and the ways to update, pack, merge and finish it. A state of
 * zeros has seen no rows. To add a function, name it in mr_aggregate, write its operations, and
 * list it in function_table.c. */
#ifndef COMBINE_FUNCTION_H
#define COMBINE_FUNCTION_H

#include <millrace/job.h>

#include "combine/value_pool.h"
#include "record/batch.h"

typedef struct state_operations state_operations;

/* One of a job's aggregates. */
typedef struct aggregate_column {
    mr_aggregate function;
    const state_operations *operations;
    size_t column; /* that it reads, or MR_ALL_ROWS */
    mr_field input;
    mr_field result;
    bool skips_nan;
    size_t length; /* how many states: one for each element of a vector */
    size_t offset; /* of the first, among the states of a key */
} aggregate_column;

/* Where a row came from, which orders rows as the input does. */
typedef struct row_place {
    uint32_t split;
    uint64_t row;
} row_place;

/* `count` rows of a column from `first` on, each with the states of its key. */
typedef struct state_update {
    char *const *states;
    size_t count;
    mr_column column;
    size_t first;
    const char *numbers; /* those rows as eight bytes each, for dates and booleans too */
    row_place place;     /* of the first */
    value_pool *pool;
} state_update;

struct state_operations {
    size_t state_size;  /* a multiple of 8 */
    size_t packed_size; /* the most that pack writes for a state, apart from its kept value */
    bool keeps_value;   /* the state begins with a kept_value */

    void (*update)(const aggregate_column *self, const state_update *rows);

    /* Packing makes a state of one row about as small as that row. Both return the end of the
     * packed bytes; merge gives NULL if they are malformed. */
    char *(*pack)(const aggregate_column *self, const char *state, char *out);
    const char *(*merge)(const aggregate_column *self, char *state, const char *in, const char *end,
                         value_pool *pool);

    /* Appends the result of each key's states to a column. */
    bool (*finish)(const aggregate_column *self, char *const *states, size_t count,
                   mr_builder *builder, size_t column, failure *why);
};

/* number_states.c */
extern const state_operations count_rows, count_numbers, integer_sum, double_sum, variance,
    extreme_number;

/* value_states.c */
extern const state_operations extreme_bytes, value_by_place;

/* Given `function`, `column`, `input` and `skips_nan`, sets `operations`, `length` and the type of
 * `result`. Fails if the function does not take such a column. */
bool aggregate_column_resolve(aggregate_column *self, failure *why);

#endif
