/* Moving the combiner's slots into a larger table. Capacities are powers of two. */
#ifndef COMBINE_REHASH_H
#define COMBINE_REHASH_H

#include "combine/slot.h"

/* What takes a hash to its home slot. */
static inline unsigned shift_for(size_t capacity)
{
    return (unsigned)__builtin_clzll(capacity) + 1;
}

/* `to` is empty. */
void rehash_into(slot *to, size_t capacity, const slot *from, size_t old_capacity);

/* The slots from `old_capacity` on are empty. This touches half as much fresh memory. */
bool rehash_in_place(slot *slots, size_t capacity, size_t old_capacity, failure *why);

#endif
