/* A task's place in its partition of each cache that its stage uses. */
#ifndef TASK_CACHE_READER_H
#define TASK_CACHE_READER_H

#include "task/task.h"

/* A list, of the caches that the task has begun to read. */
typedef struct cache_reader cache_reader;

/* Appends to a task's `cached`. Both are NULL if the stage has not run yet. */
void cached_partition_encode(uint32_t stage, const char *path, const part_summary *summary,
                             buffer *out);

void cache_readers_free(cache_reader *first);

#endif
