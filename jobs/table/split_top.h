/* Emits, of the rows of one split, at least those that are among the first `limit` by their key. */
#ifndef JOBS_TABLE_SPLIT_TOP_H
#define JOBS_TABLE_SPLIT_TOP_H

#include <millrace/millrace.h>

typedef struct split_top split_top;

/* It borrows the schema, and keeps about `memory` bytes at most. NULL fails the task. */
split_top *split_top_new(mr_task *task, const mr_schema *schema, uint64_t limit, size_t memory);
void split_top_add(split_top *top, const mr_batch *batch);

/* Emits what it holds, and frees it. */
void split_top_end(split_top *top);

#endif
