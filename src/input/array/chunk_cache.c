#include "input/array/chunk_cache.h"

#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "input/array/box.h"

#define SCRATCH_NAME "a scratch file"

static void close_scratch(chunk_cache *cache)
{
    if (cache->has_scratch) {
        close(cache->scratch);
    }
    cache->has_scratch = false;
}

static void set_span(chunk_cache *cache, const uint64_t *span, uint64_t most_slots)
{
    const dataset_layout *layout = &cache->source->layout;
    bool is_revisited = false;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        uint64_t chunks = max_u64(divide_up(layout->shape[i], layout->chunk[i]), 1);
        cache->span[i] = span != NULL ? min_u64(span[i], chunks) : is_revisited ? chunks : 1;
        is_revisited |= min_u64(layout->chunk[i], layout->shape[i]) > 1;
    }
    for (unsigned i = layout->dimensions; i-- > 0;) {
        cache->span[i] = clamp_u64(cache->span[i], 1, max_u64(most_slots, 1));
        most_slots /= cache->span[i];
    }
}

bool chunk_cache_attach(chunk_cache *cache, array_source *source, const uint64_t *span,
                        cache_limits limits, failure *why)
{
    const dataset_layout *layout = &source->layout;
    close_scratch(cache);
    cache->source = source;
    cache->limits = limits;
    cache->fresh = 0;
    cache->chunk_size = shape_volume(layout->dimensions, layout->chunk) * layout->element_size;
    uint64_t stored_size =
        shape_volume(source->stored.dimensions, layout->chunk) * source->stored.element_size;
    cache->is_bypassed = !layout->is_chunked || layout->has_pointers ||
                         (!layout->is_filtered && stored_size > min_u64(limits.memory, 4 * MIB));
    if (cache->is_bypassed) {
        return true;
    }
    set_span(cache, span,
             limits.memory / (limits.folder != NULL ? 2 * sizeof(uint64_t) : cache->chunk_size));
    size_t count = shape_volume(layout->dimensions, cache->span);
    cache->slots_in_memory = count > 1 ? min_u64(count, limits.memory / cache->chunk_size) : 0;
    buffer_clear(&cache->held);
    buffer_clear(&cache->slots);
    char *held = buffer_reserve(&cache->held, count * sizeof(uint64_t));
    if (held == NULL ||
        buffer_reserve(&cache->slots, cache->slots_in_memory * cache->chunk_size + 1) == NULL) {
        return fail_memory(why);
    }
    memset(held, 0, count * sizeof(uint64_t));
    cache->held.size = count * sizeof(uint64_t);
    return true;
}

static bool keep(chunk_cache *cache, size_t slot, failure *why)
{
    const char *chunk = cache->filters.stored.data;
    size_t size = cache->chunk_size;
    if (slot < cache->slots_in_memory) {
        memcpy(cache->slots.data + slot * size, chunk, size);
        return true;
    }
    if (!cache->has_scratch) {
        cache->scratch = file_open_nameless(cache->limits.folder);
        cache->has_scratch = cache->scratch >= 0;
    }
    return cache->has_scratch
               ? file_write_at(cache->scratch, chunk, size, (slot - cache->slots_in_memory) * size,
                               SCRATCH_NAME, why)
               : fail_errno(why, "cannot make a scratch file in %s", cache->limits.folder);
}

/* Gives the chunk's elements, of which only those from number `first` to `last` need be there. */
static const char *fetch(chunk_cache *cache, const array_box *chunk, uint64_t first, uint64_t last,
                         failure *why)
{
    const dataset_layout *layout = &cache->source->layout;
    uint64_t number = 0;
    size_t slot = 0;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        uint64_t place = chunk->start[i] / layout->chunk[i];
        number = number * divide_up(layout->shape[i], layout->chunk[i]) + place;
        slot = slot * cache->span[i] + place % cache->span[i];
    }
    uint64_t *held = (uint64_t *)cache->held.data + slot;
    if (cache->fresh == ++number) {
        return cache->filters.stored.data;
    }
    if (*held == number && slot < cache->slots_in_memory) {
        return cache->slots.data + slot * cache->chunk_size;
    }
    cache->fresh = 0;
    if (*held == number) {
        size_t size = layout->element_size;
        uint64_t offset = (slot - cache->slots_in_memory) * cache->chunk_size + first * size;
        char *room = cache->filters.stored.data;
        return file_read_at(cache->scratch, room + first * size, (last + 1 - first) * size, offset,
                            SCRATCH_NAME, why)
                   ? room
                   : NULL;
    }
    if (!source_read_chunk(cache->source, chunk->start, &cache->filters, why)) {
        return NULL;
    }
    cache->fresh = number;
    if (cache->held.size > sizeof *held) {
        *held = number;
        if (!keep(cache, slot, why)) {
            return NULL;
        }
    }
    return cache->filters.stored.data;
}

static inline __attribute__((always_inline)) void
copy_runs(char *to, size_t to_step, const char *from, size_t from_step, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * to_step, from + i * from_step, size);
    }
}

/* Copies `part` from the elements of one box to those of another. */
static void copy_part(unsigned dimensions, size_t element_size, const array_box *part,
                      const array_box *from_box, const char *from, const array_box *to_box,
                      char *to)
{
    size_t run = element_size;
    size_t from_step = element_size;
    size_t to_step = element_size;
    unsigned outer = dimensions;
    while (outer > 0 && run == from_step && run == to_step) {
        outer--;
        run *= part->shape[outer];
        from_step *= from_box->shape[outer];
        to_step *= to_box->shape[outer];
    }
    size_t count = outer > 0 ? part->shape[--outer] : 1;
    uint64_t place[MOST_DIMENSIONS];
    memcpy(place, part->start, dimensions * sizeof *place);
    do {
        const char *first = from + box_index(dimensions, from_box, place) * element_size;
        char *target = to + box_index(dimensions, to_box, place) * element_size;
        /* A chunk that holds one column has runs of one number. */
        if (run == 4) {
            copy_runs(target, to_step, first, from_step, count, 4);
        } else if (run == 8) {
            copy_runs(target, to_step, first, from_step, count, 8);
        } else {
            copy_runs(target, to_step, first, from_step, count, run);
        }
    } while (box_step(outer, part, place));
}

static const char *assemble(chunk_cache *cache, const array_box *box, char *out, failure *why)
{
    const dataset_layout *layout = &cache->source->layout;
    unsigned dimensions = layout->dimensions;
    array_box chunks = {0};
    for (unsigned i = 0; i < dimensions; i++) {
        chunks.start[i] = box->start[i] / layout->chunk[i];
        chunks.shape[i] =
            divide_up(box->start[i] + box->shape[i], layout->chunk[i]) - chunks.start[i];
    }
    uint64_t count = shape_volume(dimensions, box->shape);
    array_box chunk = box_of_shape(layout->chunk);
    array_box part = {0};
    uint64_t corner[MOST_DIMENSIONS];
    uint64_t place[MOST_DIMENSIONS];
    memcpy(place, chunks.start, sizeof place);
    do {
        for (unsigned i = 0; i < dimensions; i++) {
            chunk.start[i] = place[i] * chunk.shape[i];
            part.start[i] = max_u64(box->start[i], chunk.start[i]);
            corner[i] = min_u64(box->start[i] + box->shape[i], chunk.start[i] + chunk.shape[i]) - 1;
            part.shape[i] = corner[i] + 1 - part.start[i];
        }
        uint64_t first = box_index(dimensions, &chunk, part.start);
        uint64_t last = box_index(dimensions, &chunk, corner);
        const char *elements = fetch(cache, &chunk, first, last, why);
        if (elements == NULL) {
            return NULL;
        }
        if (last + 1 - first == count && shape_volume(dimensions, part.shape) == count) {
            return elements + first * layout->element_size;
        }
        copy_part(dimensions, layout->element_size, &part, &chunk, elements, box, out);
    } while (box_step(dimensions, &chunks, place));
    return out;
}

const char *chunk_cache_read(chunk_cache *cache, const array_box *box, failure *why)
{
    const dataset_layout *layout = &cache->source->layout;
    uint64_t count = layout->count > 0 ? shape_volume(layout->dimensions, box->shape) : 0;
    buffer_clear(&cache->box);
    char *out = buffer_reserve(&cache->box, count * layout->element_size + 1);
    if (!buffer_check(&cache->box, why) || count == 0) {
        return out;
    }
    if (cache->is_bypassed) {
        return source_read(cache->source, box, out, cache->limits.strings, why) ? out : NULL;
    }
    return assemble(cache, box, out, why);
}

void chunk_cache_free(chunk_cache *cache)
{
    close_scratch(cache);
    buffer_free(&cache->held);
    buffer_free(&cache->slots);
    buffer_free(&cache->box);
    chunk_filters_free(&cache->filters);
}
