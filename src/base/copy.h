/* Copying keys and values on hot paths. */
#ifndef BASE_COPY_H
#define BASE_COPY_H

#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* For a size from `half` to twice that. */
static ALWAYS_INLINE void copy_from_both_ends(char *to, const char *from, size_t size, size_t half)
{
    memcpy(to, from, half);
    memcpy(to + size - half, from + size - half, half);
}

static ALWAYS_INLINE void copy_long_field(char *to, const char *from, size_t size)
{
    if (size <= 32) {
        copy_from_both_ends(to, from, size, 16);
    } else if (size <= 64) {
        copy_from_both_ends(to, from, size, 32);
    } else if (size <= 128) {
        copy_from_both_ends(to, from, size, 64);
    } else {
        memcpy(to, from, size);
    }
}

/* Short fields are the rule, and a call to memcpy would cost more than copying them. */
static ALWAYS_INLINE void copy_field(char *to, const char *from, size_t size)
{
    if (size > 16) {
        copy_long_field(to, from, size);
    } else if (size >= 4) {
        /* Four overlapping words cover any such size, with no branch to mispredict. */
        size_t step = size / 8 * 4;
        memcpy(to, from, 4);
        memcpy(to + step, from + step, 4);
        memcpy(to + size - 4 - step, from + size - 4 - step, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

#endif
