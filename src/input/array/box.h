/* Boxes of elements, in row-major order. */
#ifndef INPUT_ARRAY_BOX_H
#define INPUT_ARRAY_BOX_H

#include "base/array.h"
#include "hdf5/dataset.h"

/* The largest box of at most `most` elements that follow one another in `whole`, from its element
 * number `first`. It spans every inner axis that it can. */
static inline array_box box_part(unsigned dimensions, const array_box *whole, uint64_t first,
                                 uint64_t most)
{
    array_box part = {0};
    bool spans_inner = true;
    for (unsigned i = dimensions; i-- > 0;) {
        uint64_t length = max_u64(whole->shape[i], 1);
        part.start[i] = whole->start[i] + first % length;
        part.shape[i] = spans_inner ? min_u64(length - first % length, most) : 1;
        spans_inner = spans_inner && part.shape[i] == length;
        first /= length;
        most /= length;
    }
    return part;
}

/* Likewise, but the part spans the first axis, which `first` and `most` count too. */
static inline array_box box_series(unsigned dimensions, const array_box *whole, uint64_t first,
                                   uint64_t most)
{
    uint64_t steps = max_u64(whole->shape[0], 1);
    array_box step = *whole;
    step.shape[0] = 1;
    array_box part = box_part(dimensions, &step, first / steps, max_u64(most / steps, 1));
    part.shape[0] = steps;
    return part;
}

static inline array_box box_of_shape(const uint64_t shape[MOST_DIMENSIONS])
{
    array_box box = {0};
    memcpy(box.shape, shape, sizeof box.shape);
    return box;
}

/* Moves to the next place in the box. False after the last. */
static inline bool box_step(unsigned dimensions, const array_box *box, uint64_t *place)
{
    for (unsigned i = dimensions; i-- > 0;) {
        if (++place[i] < box->start[i] + box->shape[i]) {
            return true;
        }
        place[i] = box->start[i];
    }
    return false;
}

/* The number of the element at this place. */
static inline uint64_t box_index(unsigned dimensions, const array_box *box, const uint64_t *place)
{
    uint64_t index = 0;
    for (unsigned i = 0; i < dimensions; i++) {
        index = index * box->shape[i] + place[i] - box->start[i];
    }
    return index;
}

#endif
