/* Keeps an even, repeatable sample of the keys that one split emits. */
#ifndef TASK_SAMPLER_H
#define TASK_SAMPLER_H

#include "shuffle/range_partitioner.h"
#include "task/pass.h"

/* Starts zeroed. */
typedef struct sampler {
    const key_order *order;
    uint64_t random;
    uint64_t offered;
    size_t wanted;
    size_t longest_key;
    size_t memory; /* for the keys that it holds */
    size_t memory_used;
    double allowance; /* this split's share of the bytes that the master has for the sample */
    struct sampled_key *kept;
    size_t count;
    size_t capacity;
} sampler;

/* How many blocks of the whole input are read. */
uint64_t sampler_total_blocks(uint32_t partitions);

void sampler_begin(sampler *sample, const pass *shared, const key_order *order, uint32_t split,
                   uint32_t blocks);
bool sampler_offer(sampler *sample, mr_bytes key, input_place place, failure *why);

/* Appends what it kept, and forgets it. */
void sampler_end(sampler *sample, buffer *out);
void sampler_release(sampler *sample);

#endif
