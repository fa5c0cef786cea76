/* Repeatable pseudo-random numbers (SplitMix64). Not for secrets. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

/* `state` starts as any seed. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Scales evenly spread bits to a number below `limit`. */
static inline uint64_t scale_below(uint64_t bits, uint64_t limit)
{
    return (uint64_t)(((__uint128_t)bits * limit) >> 64);
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return scale_below(random_next(state), limit);
}

#endif
