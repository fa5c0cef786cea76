/* Sorts a partition: in one go where it fits in memory, else into runs that are merged. */
#ifndef SHUFFLE_PARTITION_SORT_H
#define SHUFFLE_PARTITION_SORT_H

#include "shuffle/map_output.h"
#include "shuffle/partition_combine.h"
#include "sort/sorted.h"

/* Starts zeroed but for `repeats.how`, and keeps its memory from one partition to the next. */
typedef struct partition_sort {
    partition_combine combine;
    sorter in_memory;
    block_list blocks;
    scratch runs_file;
    merge *merging;
} partition_sort;

/* A merge holds two records however large, and a reducer copies their keys. Where the partition has
 * records so large that this outgrows the sort's share of memory, map output is spilled. */
bool partition_sort_make_room(const receive_buffer *received, map_output *output, failure *why);

/* `records` last until partition_sort_end, which must follow whether or not this succeeds. */
bool partition_sort_begin(partition_sort *sort, receive_buffer *received, const key_order *order,
                          size_t memory, sorted_records *records, failure *why);

/* Returns how many bytes it spilled. */
uint64_t partition_sort_end(partition_sort *sort);
void partition_sort_release(partition_sort *sort);

#endif
