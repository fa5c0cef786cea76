/* Many allocations that are freed together. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <millrace/types.h>

/* Starts zeroed. */
typedef struct arena {
    struct arena_block *newest;
    size_t size; /* of all that was allocated */
    bool failed; /* an allocation gave NULL, so that one check covers many */
} arena;

/* Zeroed, and aligned for any element of an array. */
void *arena_allocate(arena *memory, size_t count, size_t item_size);

/* With a NUL after it. */
char *arena_copy(arena *memory, mr_bytes bytes);

/* It can then be used again. */
void arena_free(arena *memory);

#endif
