/* The rows that `aggregate` passes from map to reduce.
 *
 * Distinct counts and quantiles need a group's values in order, which the engine's sort gives
 * within --memory. So with any of those, the key goes on after --by with a tag, and a column for
 * each such sorted column. Map emits each row with tag 0, for the aggregates, and again with the
 * tag of each sorted column and its value. Reduce then meets a group's aggregates first, and after
 * them each sorted column's distinct values in order, with how often each occurs. */
#ifndef JOBS_TABLE_AGGREGATE_H
#define JOBS_TABLE_AGGREGATE_H

#include "table/aggregate_query.h"

typedef struct agg_plan {
    agg_query query;
    size_t *tags; /* for each item, that of its sorted column, from 1; or 0 */
    size_t sorted_count;
    mr_schema result;
} agg_plan;

/* The job's state begins with the plan. These are for jobs with sorted columns or without --by. */
void agg_begin_partition(mr_task *task);
void agg_reduce(mr_task *task, const mr_batch *batch, const bool *starts_group);
void agg_end_partition(mr_task *task);

#endif
