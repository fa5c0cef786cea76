/* Sorts a partition: in one go where it fits in memory, else into runs that are merged. */
#ifndef SHUFFLE_PARTITION_SORT_H
#define SHUFFLE_PARTITION_SORT_H

#include "sort/sorted.h"
#include "shuffle/partition_combine.h"
#include "shuffle/map_output.h"

/* Starts zeroed but for `repeats.how`, and keeps its memory from one partition to the next. */
typedef struct inbox_sort {
    inbox_fold repeats;
    sorter in_memory;
    piece_list pieces;
    scratch runs_file;
    merge *merging;
} inbox_sort;

/* A merge holds two records however large, and a reducer copies their keys. Where the partition has
 * records so large that this outgrows the sort's share of memory, the store gives up its own. */
bool inbox_sort_make_room(const inbox *box, store *output, failure *why);

/* `records` last until inbox_sort_end, which must follow whether or not this succeeds. */
bool inbox_sort_begin(inbox_sort *sort, inbox *box, const key_order *order, size_t memory,
                      sorted_records *records, failure *why);

/* Returns how many bytes it spilled. */
uint64_t inbox_sort_end(inbox_sort *sort);
void inbox_sort_release(inbox_sort *sort);

#endif
