/* Total order: boundaries between partitions, drawn from a sample of the keys. */
#ifndef SHUFFLE_RANGE_PARTITIONER_H
#define SHUFFLE_RANGE_PARTITIONER_H

#include "base/buffer.h"
#include "record/order.h"

/* Where in the input a key was emitted. It breaks ties, so that equal keys can be spread. */
typedef struct input_place {
    uint32_t split;
    uint64_t position;
} input_place;

/* Samples and boundaries are both runs of these. */
void range_partitioner_put_key(buffer *out, mr_bytes key, input_place place);

/* What sorting or indexing a key takes, beside its encoded bytes. */
enum {
    RANGE_BYTES_PER_KEY = 40
};

/* Whether any prefix of a key is a key too, and sorts no later. */
bool range_partitioner_can_cut_keys(const key_order *order);
size_t range_partitioner_common_prefix(mr_bytes a, mr_bytes b);

/* Gives up to `partitions` - 1 boundaries that cut the samples into equal shares: fewer where the
 * samples are few, or where more would take over `memory` bytes once indexed. */
bool range_partitioner_choose(const key_order *order, mr_bytes samples, uint32_t partitions,
                              size_t memory, buffer *boundaries, failure *why);

typedef struct range_partitioner range_partitioner;

/* It borrows `boundaries`. Only a job that never brings a key's values together may
 * `split_equal_keys`. */
range_partitioner *range_partitioner_new(const key_order *order, mr_bytes boundaries,
                                         bool split_equal_keys, failure *why);
void range_partitioner_free(range_partitioner *map);

uint32_t range_partitioner_find(const range_partitioner *map, mr_bytes key, input_place place);

#endif
