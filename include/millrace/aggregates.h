/* Several aggregates for each key of a schema. Nothing here is collective. */
#ifndef MILLRACE_AGGREGATES_H
#define MILLRACE_AGGREGATES_H

#include <millrace/tables.h>

/* In place of a column: MR_COUNT then counts rows. */
#define MR_ALL_ROWS SIZE_MAX

/* Call it after mr_job_set_schema, which forgets earlier aggregates. `column` is the number of one
 * of that schema's columns. Map's rows are aggregated in a hash table, and again at the reducer.
 * Each key gives one row: its key columns, then its aggregates in the order they were added. These
 * rows are the result, unless the job has a batch reduce, which gets them.
 *
 * As in SQL, nulls are skipped, and an aggregate of no values is null. But a count is then 0, and
 * MR_FIRST and MR_LAST give a row's value even if it is null. NaN is above all numbers. Vectors are
 * aggregated element by element. An integer sum fails only if its total does not fit in 64 bits. */
MR_API void mr_job_add_aggregate(mr_job *job, mr_aggregate function, size_t column,
                                 const char *name);

/* Aggregates of doubles that are added after this skip NaN, and give NaN in place of null. MR_COUNT
 * of a vector then gives a count for each element. MR_FIRST and MR_LAST do not change. */
MR_API void mr_job_skip_nan(mr_job *job);

/* The columns of the aggregated rows, until the next setter; NULL after an error. */
MR_API const mr_schema *mr_job_aggregate_schema(const mr_job *job);

#endif
