/* Copying keys and values on hot paths. */
#ifndef BASE_COPY_H
#define BASE_COPY_H

#include <string.h>

/* Short fields are the rule, and a call to memcpy would cost more than copying them. */
static inline void copy_field(char *to, const char *from, size_t size)
{
    if (size > 16) {
        memcpy(to, from, size);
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
