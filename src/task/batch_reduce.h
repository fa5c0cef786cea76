/* Turns a partition's records back into batches, for a batch reduce or else to emit them. */
#ifndef TASK_BATCH_REDUCE_H
#define TASK_BATCH_REDUCE_H

#include "record/packed_batch.h"
#include "sort/sorted.h"
#include "task/task.h"

typedef struct batch_reducer {
    mr_task *task;
    row_decoder *decoder;
    batch_unpacker unpacker;
    size_t count;
    bool starts_group[BATCH_MOST_ROWS];
} batch_reducer;

/* End it even if this fails. */
bool batch_reducer_begin(batch_reducer *reducing, mr_task *task);

/* In input order: a row, or a packed batch. */
void batch_reducer_add(batch_reducer *reducing, record pair);

/* Adds all the records, and finds where their groups start. */
void batch_reducer_add_sorted(batch_reducer *reducing, sorted_records *records);
void batch_reducer_end(batch_reducer *reducing);

#endif
