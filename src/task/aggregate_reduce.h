/* The reducer's half of mr_job_add_aggregate. */
#ifndef TASK_AGGREGATE_REDUCE_H
#define TASK_AGGREGATE_REDUCE_H

#include "sort/sorted.h"
#include "task/task.h"

/* Merges the states of each key, and gives the rows to the job's batch reduce or emits them. */
void aggregate_reduce(mr_task *task, sorted_records *records);

#endif
