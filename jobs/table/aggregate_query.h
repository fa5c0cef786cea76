/* What `aggregate` is asked for: --by and --agg. */
#ifndef JOBS_TABLE_AGGREGATE_QUERY_H
#define JOBS_TABLE_AGGREGATE_QUERY_H

#include "table/column_list.h"

/* A state of fixed size serves most functions. The others need a group's values in order. */
typedef enum agg_method {
    BY_STATE,
    BY_COUNTING_DISTINCT,
    BY_QUANTILE
} agg_method;

typedef struct agg_function {
    const char *name;
    agg_method method;
    mr_aggregate state; /* for the others, the count of the values */
    bool takes_text;
    bool takes_times;
    bool takes_fraction;
} agg_function;

typedef struct agg_item {
    const agg_function *function;
    size_t column; /* in `columns`, or MR_ALL_ROWS */
    double fraction;
    char *name;
    bool is_named;
} agg_item;

/* Starts zeroed. */
typedef struct agg_query {
    column_list columns; /* those of --by, then one for each item that has one */
    size_t by_count;
    agg_item *items;
    size_t count;
} agg_query;

/* False once it has refused or failed the job. */
bool agg_query_parse(mr_job *job, agg_query *query);
void agg_query_free(agg_query *query);

#endif
