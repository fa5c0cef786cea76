/* Growth for arrays that are kept as a pointer, a count and a capacity. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/failure.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns `items`, moved if need be, with room for `needed` items; or NULL, leaving it intact. */
void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size, failure *why);

/* array_grow, in place: `items` is the address of the array's pointer. */
bool array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size, failure *why);

/* False, with the array unchanged, if there is no memory. */
#define ARRAY_APPEND(items, count, capacity, item, why)                                            \
    (array_reserve((void *)&(items), &(capacity), (count) + 1, sizeof *(items), why) &&            \
     ((items)[count] = (item), ++(count)))

/* calloc that says why it failed, and never gives NULL for an empty array. */
void *array_new(size_t count, size_t item_size, failure *why);

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t clamp_u64(uint64_t value, uint64_t least, uint64_t most)
{
    return min_u64(max_u64(value, least), most);
}

static inline uint64_t divide_up(uint64_t total, uint64_t part)
{
    return total / part + (total % part != 0);
}

#endif
