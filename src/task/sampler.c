#include "task/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/random.h"

enum {
    SAMPLES_PER_BLOCK = 8,
    USUAL_KEY_SIZE = 256, /* up to this, keys are kept whole */
    /* Kept beyond what tells a key from its split's others, to tell it from other splits' too. */
    SPARE_KEY_BYTES = 32,
    LEAST_SAMPLES = 16 /* that fit the master's memory, however long the keys */
};

#define LEAST_SAMPLE_BYTES (8 * MIB)

typedef struct sampled_key {
    char *data;
    size_t size;
    input_place place;
} sampled_key;

/* Each block gives several keys. About a hundred a partition put its size within a tenth. */
uint64_t sampler_total_blocks(uint32_t partitions)
{
    return clamp_u64(16 * (uint64_t)partitions, 512, max_u64(4096, 4 * (uint64_t)partitions));
}

void sampler_begin(sampler *sample, const pass *shared, const key_order *order, uint32_t split,
                   uint32_t blocks)
{
    const memory_budget *memory = &shared->config->memory;
    /* Each split's blocks are rounded, and at least one. */
    uint64_t all_blocks = sampler_total_blocks(shared->partitions) + shared->splits;
    uint64_t all_bytes =
        min_u64(max_u64(all_blocks * SAMPLES_PER_BLOCK * USUAL_KEY_SIZE, LEAST_SAMPLE_BYTES),
                memory->total / 8);
    sampler_release(sample);
    *sample = (sampler){.order = order,
                        .random = split,
                        .wanted = (size_t)blocks * SAMPLES_PER_BLOCK,
                        .longest_key = all_bytes / LEAST_SAMPLES,
                        .memory = memory->work,
                        .allowance = (double)all_bytes * blocks / (double)all_blocks};
}

static size_t cost_of(const sampled_key *item)
{
    return item->size + sizeof item->place + RANGE_BYTES_PER_KEY;
}

static void forget(sampler *sample, size_t slot)
{
    sample->memory_used -= cost_of(&sample->kept[slot]);
    free(sample->kept[slot].data);
    sample->kept[slot] = sample->kept[--sample->count];
}

bool sampler_offer(sampler *sample, mr_bytes key, input_place place, failure *why)
{
    /* Cutting only costs balance, where keys agree in all that is left. */
    if (key.size > sample->longest_key) {
        if (!range_partitioner_can_cut_keys(sample->order)) {
            return true;
        }
        key.size = sample->longest_key;
    }
    sample->offered++;
    if (sample->count == sample->wanted) {
        size_t slot = random_below(&sample->random, sample->offered);
        if (slot >= sample->count) {
            return true;
        }
        forget(sample, slot);
    }
    sampled_key copy = {array_new(key.size, 1, why), key.size, place};
    if (copy.data == NULL ||
        !ARRAY_APPEND(sample->kept, sample->count, sample->capacity, copy, why)) {
        free(copy.data);
        return false;
    }
    if (key.size > 0) {
        memcpy(copy.data, key.data, key.size);
    }
    sample->memory_used += cost_of(&copy);
    while (sample->memory_used > sample->memory) {
        forget(sample, random_below(&sample->random, sample->count));
        sample->wanted = sample->count;
    }
    return true;
}

static mr_bytes key_of(const sampled_key *item)
{
    return mr_bytes_of(item->data, item->size);
}

static int compare_keys(const void *first, const void *second)
{
    const sampled_key *a = first;
    const sampled_key *b = second;
    int sign = mr_compare(key_of(a), key_of(b));
    return sign != 0
               ? sign
               : (a->place.position > b->place.position) - (a->place.position < b->place.position);
}

static void cut_long_keys(sampler *sample)
{
    sampled_key *kept = sample->kept;
    qsort(kept, sample->count, sizeof *kept, compare_keys);
    for (size_t i = 0, before = 0; i < sample->count; i++) {
        size_t after = i + 1 < sample->count
                           ? range_partitioner_common_prefix(key_of(&kept[i]), key_of(&kept[i + 1]))
                           : 0;
        size_t needed = max_u64(max_u64(before, after) + SPARE_KEY_BYTES, USUAL_KEY_SIZE);
        size_t spared = kept[i].size - min_u64(kept[i].size, needed);
        kept[i].size -= spared;
        sample->memory_used -= spared;
        before = after;
    }
}

void sampler_end(sampler *sample, buffer *out)
{
    enum {
        STEPS = 1 << 20
    };
    if (sample->count > 1 && range_partitioner_can_cut_keys(sample->order)) {
        cut_long_keys(sample);
    }
    /* Evenly spaced from a random start, so that every key has the same chance. */
    double share = fmin(sample->allowance / (double)max_u64(sample->memory_used, 1), 1);
    double credit = (double)random_below(&sample->random, STEPS) / STEPS;
    for (size_t i = 0; i < sample->count; i++) {
        credit += share;
        if (credit >= 1) {
            credit -= 1;
            range_partitioner_put_key(out, key_of(&sample->kept[i]), sample->kept[i].place);
        }
    }
    sampler_release(sample);
}

void sampler_release(sampler *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        free(sample->kept[i].data);
    }
    free(sample->kept);
    *sample = (sampler){0};
}
