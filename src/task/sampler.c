#include "task/sampler.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/random.h"

/* Any bytes make a valid boundary, so longer keys are cut. That only costs balance, where they
 * agree in all that is left. */
#define LONGEST_KEY (64 * KIB)
/* Of long keys fewer are kept, so that the master's sample stays small. */
#define BYTES_PER_SAMPLE 256

void sampler_begin(sampler *sample, const key_order *order, uint32_t split, uint32_t blocks)
{
    sampler_release(sample);
    *sample =
        (sampler){.order = order, .random = split, .wanted = (size_t)blocks * SAMPLES_PER_BLOCK};
}

bool sampler_offer(sampler *sample, mr_bytes key, input_place place, failure *why)
{
    if (key.size > LONGEST_KEY) {
        if (sample->order->compare != NULL || sample->order->group != NULL) {
            return true; /* the job's own functions must see whole keys */
        }
        key.size = LONGEST_KEY;
    }
    sample->offered++;
    size_t slot = sample->count;
    if (sample->count < sample->wanted) {
        buffer *kept = array_grow(sample->kept, &sample->capacity, slot + 1, sizeof *kept, why);
        if (kept == NULL) {
            return false;
        }
        sample->kept = kept;
        kept[sample->count++] = (buffer){0};
    } else {
        slot = random_below(&sample->random, sample->offered);
    }
    if (slot >= sample->count) {
        return true;
    }
    buffer_clear(&sample->kept[slot]);
    ranges_put_key(&sample->kept[slot], key, place);
    return buffer_check(&sample->kept[slot], why);
}

void sampler_end(sampler *sample, buffer *out)
{
    size_t bytes = 0;
    for (size_t i = 0; i < sample->count; i++) {
        bytes += sample->kept[i].size;
    }
    size_t stride = bytes > 0 ? divide_up(bytes, sample->wanted * BYTES_PER_SAMPLE) : 1;
    for (size_t i = min_u64(stride, sample->count) / 2; i < sample->count; i += stride) {
        buffer_append(out, sample->kept[i].data, sample->kept[i].size);
    }
    sampler_release(sample);
}

void sampler_release(sampler *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        buffer_free(&sample->kept[i]);
    }
    free(sample->kept);
    *sample = (sampler){0};
}
