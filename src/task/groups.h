/* Walking sorted records a key at a time: the iterator that reduce and combine get. */
#ifndef TASK_GROUPS_H
#define TASK_GROUPS_H

#include "sort/sorted.h"
#include "task/task.h"

/* Calls `reduce` once a key or, if `grouped`, once a group. With a job's aggregate each key's
 * values are combined first, and without `reduce` that pair is emitted. */
void groups_reduce(mr_task *task, sorted_records *records, mr_reduce_fn *reduce, bool grouped);

/* Gives a key and its only value to the job's reduce, or emits them if it has none. */
void groups_reduce_total(mr_task *task, record total);

#endif
