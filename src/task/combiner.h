/* A job's own combine function: map's output is sorted a batch at a time, and reduced. */
#ifndef TASK_COMBINER_H
#define TASK_COMBINER_H

#include "sort/sorter.h"
#include "task/task.h"

/* Starts zeroed but for the first three. */
typedef struct combiner {
    const mr_task *map_task;
    record_sink sink;
    size_t memory;

    region batch;
    size_t size;
    size_t count;
    sorter sort;
} combiner;

/* A record_sink, whose context is the combiner. */
bool combiner_take(void *context, mr_bytes key, mr_bytes value, failure *why);
bool combiner_flush(combiner *combining, failure *why);

/* Forgets its records, and gives back its memory until it is next used. */
void combiner_release(combiner *combining);

#endif
