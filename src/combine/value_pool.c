#include "combine/value_pool.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    CHUNK_SIZE = 64 * 1024
};

struct pool_chunk {
    struct pool_chunk *next;
    char data[];
};

void value_pool_clear(value_pool *pool)
{
    while (pool->chunks != NULL) {
        struct pool_chunk *chunk = pool->chunks;
        pool->chunks = chunk->next;
        free(chunk);
    }
    *pool = (value_pool){0};
}

bool value_pool_enlarge(value_pool *pool, kept_value *kept, size_t size)
{
    /* Doubling bounds what a run of ever longer values leaves behind. */
    size = max_u64(size, min_u64(2 * (size_t)kept->capacity, INT32_MAX));
    if (size > pool->left) {
        size_t chunk_size = max_u64(size, CHUNK_SIZE);
        struct pool_chunk *chunk = malloc(sizeof *chunk + chunk_size);
        if (chunk == NULL) {
            pool->failed = true;
            return false;
        }
        chunk->next = pool->chunks;
        pool->chunks = chunk;
        pool->next = chunk->data;
        pool->left = chunk_size;
        pool->size += chunk_size;
    }
    kept->large = pool->next;
    kept->capacity = (uint32_t)size;
    pool->next += size;
    pool->left -= size;
    return true;
}
