/* Combines a large partition's repeated keys by hash, which leaves the sort far less to do. */
#ifndef SHUFFLE_PARTITION_COMBINE_H
#define SHUFFLE_PARTITION_COMBINE_H

#include "combine/hash_table.h"
#include "shuffle/receive_buffer.h"

/* Starts zeroed but for `how`, and keeps its memory from one partition to the next. */
typedef struct partition_combine {
    aggregator how;
    hash_table *table;
    region memory; /* the combined records, end to end; a key may still come more than once */
    size_t size;
    size_t count;
    uint32_t to_skip; /* partitions to let pass, since combining the last one gained little */
} partition_combine;

/* Call it once a partition. If so, combining and then sorting fit in `memory` together. */
bool partition_combine_is_worth_it(partition_combine *self, const receive_buffer *received,
                                   const block_list *blocks, size_t memory);

bool partition_combine_run(partition_combine *self, receive_buffer *received,
                           const block_list *blocks, size_t memory, failure *why);
void partition_combine_release(partition_combine *self);

#endif
