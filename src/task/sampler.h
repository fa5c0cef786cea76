/* Keeps an even, repeatable sample of the keys that one split emits. */
#ifndef TASK_SAMPLER_H
#define TASK_SAMPLER_H

#include "record/ranges.h"

enum {
    SAMPLES_PER_BLOCK = 8
};

/* Starts zeroed. */
typedef struct sampler {
    const key_order *order;
    uint64_t random;
    uint64_t offered;
    size_t wanted;
    buffer *kept; /* each an encoded key and place */
    size_t count;
    size_t capacity;
} sampler;

void sampler_begin(sampler *sample, const key_order *order, uint32_t split, uint32_t blocks);
bool sampler_offer(sampler *sample, mr_bytes key, input_place place, failure *why);

/* Appends what it kept, and forgets it. */
void sampler_end(sampler *sample, buffer *out);
void sampler_release(sampler *sample);

#endif
