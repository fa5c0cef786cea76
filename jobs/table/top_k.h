/* Emits, of the rows of one split, at least those that are among the first `limit` by their key. */
#ifndef JOBS_TABLE_TOP_K_H
#define JOBS_TABLE_TOP_K_H

#include <millrace/millrace.h>

typedef struct top_k top_k;

/* It borrows the schema, and keeps about `memory` bytes at most. NULL fails the task. */
top_k *top_k_new(mr_task *task, const mr_schema *schema, uint64_t limit, size_t memory);
void top_k_add(top_k *top, const mr_batch *batch);

/* Emits what it holds, and frees it. */
void top_k_end(top_k *top);

#endif
