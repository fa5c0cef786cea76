/* Reads boxes of a dataset, and keeps the chunks that later boxes will need, so that each is
 * inflated once. Those that do not fit in memory go to a scratch file. */
#ifndef INPUT_ARRAY_CHUNK_CACHE_H
#define INPUT_ARRAY_CHUNK_CACHE_H

#include "input/array/array_source.h"

typedef struct cache_limits {
    size_t memory;
    size_t strings;     /* for those of one box */
    const char *folder; /* for the scratch file; with NULL, chunks are inflated again instead */
} cache_limits;

/* Starts zeroed, and keeps its buffers from one dataset to the next. */
typedef struct chunk_cache {
    array_source *source;
    cache_limits limits;
    bool is_bypassed;
    size_t chunk_size;
    uint64_t span[MOST_DIMENSIONS]; /* a chunk's slot is its place in the grid modulo this */
    size_t slots_in_memory;
    buffer held;    /* for each slot, the number of its chunk plus 1 */
    buffer slots;   /* those in memory */
    uint64_t fresh; /* likewise for the chunk in filters.stored */
    chunk_filters filters;
    buffer box;
    bool has_scratch;
    int scratch;
} chunk_cache;

/* `span` is how many chunks along each axis are in use at once. NULL stands for boxes that come in
 * row-major order. */
bool chunk_cache_attach(chunk_cache *cache, array_source *source, const uint64_t *span,
                        cache_limits limits, failure *why);

/* The box's stored elements, which last until the next call; NULL on failure. */
const char *chunk_cache_read(chunk_cache *cache, const array_box *box, failure *why);

void chunk_cache_free(chunk_cache *cache);

#endif
