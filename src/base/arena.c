#include "base/arena.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    LEAST_BLOCK_WORDS = 512
};

typedef struct arena_block {
    struct arena_block *older;
    size_t unused; /* the words before those that were given out */
    uint64_t words[];
} arena_block;

void *arena_allocate(arena *memory, size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2) {
        memory->failed = true;
        return NULL;
    }
    size_t words = divide_up(size, sizeof(uint64_t));
    arena_block *block = memory->newest;
    if (block == NULL || block->unused < words) {
        size_t capacity = max_u64(words, LEAST_BLOCK_WORDS);
        block = calloc(1, sizeof *block + capacity * sizeof(uint64_t));
        if (block == NULL) {
            memory->failed = true;
            return NULL;
        }
        block->older = memory->newest;
        block->unused = capacity;
        memory->newest = block;
    }
    memory->size += size;
    block->unused -= words;
    return block->words + block->unused;
}

char *arena_copy(arena *memory, mr_bytes bytes)
{
    char *copy = arena_allocate(memory, bytes.size + 1, 1);
    return copy != NULL && bytes.size > 0 ? memcpy(copy, bytes.data, bytes.size) : copy;
}

void arena_free(arena *memory)
{
    while (memory->newest != NULL) {
        arena_block *older = memory->newest->older;
        free(memory->newest);
        memory->newest = older;
    }
    *memory = (arena){0};
}
