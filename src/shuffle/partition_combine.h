/* Folds a large partition's repeated keys by hash, which leaves the sort far less to do. */
#ifndef SHUFFLE_PARTITION_COMBINE_H
#define SHUFFLE_PARTITION_COMBINE_H

#include "combine/hash_table.h"
#include "shuffle/receive_buffer.h"

/* Starts zeroed but for `how`, and keeps its memory from one partition to the next. */
typedef struct partition_combine {
    aggregator how;
    hash_table *folding;
    region memory; /* the folded records, end to end; a key may still come more than once */
    size_t size;
    size_t count;
    uint32_t resting; /* partitions to let pass, since folding the last one gained little */
} partition_combine;

/* Call it once a partition. If so, folding and then sorting fit in `memory` together. */
bool partition_combine_is_worth_it(partition_combine *folder, const receive_buffer *box,
                                   const block_list *pieces, size_t memory);

bool partition_combine_run(partition_combine *folder, receive_buffer *box, const block_list *pieces,
                           size_t memory, failure *why);
void partition_combine_release(partition_combine *folder);

#endif
