/* Merging runs into one sorted stream. Equal keys come in the order of their runs. */
#ifndef SORT_MERGE_H
#define SORT_MERGE_H

#include "record/order.h"
#include "sort/run.h"

typedef struct merge merge;

/* Where `memory` cannot hold a block of every run, neighbours are first merged into longer runs
 * in the same file, in as many passes as it takes; `runs` is overwritten with those. */
merge *merge_open(scratch *file, run *runs, size_t count, const key_order *order, size_t memory,
                  failure *why);

/* False at the end, and on a failure. The record lasts until the next call. */
bool merge_next(merge *merging, record *pair, failure *why);
void merge_close(merge *merging);

#endif
