/* The aggregate of dense keys. Map adds each value to an array that its key indexes. What crosses
 * the shuffle is a record for each block: the totals that it has, then their places in it. */
#ifndef TASK_DENSE_H
#define TASK_DENSE_H

#include "base/region.h"
#include "combine/aggregate.h"
#include "sort/sorted.h"
#include "task/task.h"

/* Starts zeroed but for the first three. Keys beyond its memory go to the sink uncombined. */
typedef struct dense_table {
    aggregator how;
    size_t memory_limit;
    record_sink sink;

    region totals_memory; /* these two are zero wherever no key has a value */
    region flags_memory;
    size_t capacity;
    size_t end;  /* of the keys that have values */
    size_t used; /* the largest `end` so far */
    uint64_t *totals;
    uint8_t *has_value; /* or else its total is not 0 */
    struct dense_block *block;
} dense_table;

/* A record_sink, whose context is the table. */
bool dense_table_take(void *context, mr_bytes key, mr_bytes value, failure *why);

bool dense_table_drain(dense_table *table, failure *why);

/* Forgets its totals, and gives back the memory until it is next used. */
void dense_table_release(dense_table *table);

/* Aggregates each block's records, and calls the job's reduce or emits the totals. */
void dense_reduce(mr_task *task, sorted_records *records);

#endif
