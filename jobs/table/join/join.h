/* What the two ways to join share: each side's columns, and the columns of the result. */
#ifndef JOBS_TABLE_JOIN_JOIN_H
#define JOBS_TABLE_JOIN_JOIN_H

#include "table/column_list.h"
#include "table/projection.h"

typedef enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_OUTER,
    JOIN_SEMI,
    JOIN_ANTI
} join_kind;

enum {
    LEFT,
    RIGHT,
    SIDES
};

/* A key column of the input, and its values where it is cast to the type of the other side's. */
typedef struct key_cast {
    size_t source;
    bool is_all_null;
    job_buffer values;
} key_cast;

typedef struct join_side {
    column_list on;
    projection view; /* of the input: the key, then the columns that the result needs */
    key_cast *casts; /* for each column of the key */
} join_side;

typedef struct join_plan {
    join_kind kind;
    join_side sides[SIDES];
    projection result; /* its sources are columns of the left view, then of the right one */
    size_t result_keys;
    size_t result_left; /* how many columns come from the left, with the key */
    column_list new_names;
    bool drops_unmatched[SIDES]; /* since --where rejects the nulls beside them */

    /* The state of the way that bind chose. */
    void *method;
    void (*free_method)(void *method);
} join_plan;

/* False once it has refused or failed the job. */
bool join_plan_bind(mr_job *job, join_plan *plan);
void join_plan_unbind(join_plan *plan);

/* Filters the sides so that the rows are those that meet --where after the join. */
bool join_apply_where(mr_job *job, join_plan *plan);

/* A batch of the input as the side's view; NULL if the task has failed. */
const mr_batch *join_view(mr_task *task, join_side *side, const mr_batch *input);

static inline bool join_key_is_null(const mr_batch *batch, size_t row)
{
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        if (mr_is_null(&batch->columns[i], row)) {
            return true;
        }
    }
    return false;
}

/* Whether the result has only the left side's columns. */
static inline bool join_only_filters(join_kind kind)
{
    return kind == JOIN_SEMI || kind == JOIN_ANTI;
}

/* Whether a row of this side is in the result when nothing matches it. */
static inline bool join_keeps_unmatched(const join_plan *plan, size_t side)
{
    join_kind kind = plan->kind;
    return !plan->drops_unmatched[side] &&
           (kind == JOIN_OUTER || (side == LEFT && (kind == JOIN_LEFT || kind == JOIN_ANTI)));
}

/* Each describes the job, from bind. */
void broadcast_join_bind(mr_job *job, join_plan *plan, size_t small_side);
void merge_join_bind(mr_job *job, join_plan *plan);

#endif
