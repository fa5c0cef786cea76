#include "record/ranges.h"

#include <stdlib.h>

#include "base/array.h"

typedef struct placed_key {
    mr_bytes key;
    input_place place;
    const key_order *order; /* qsort has no other way to pass it */
} placed_key;

struct ranges {
    key_order order;
    bool part_equal_keys;
    buffer encoded;
    placed_key *boundaries;
    size_t count;
    uint64_t *prefixes; /* padded with UINT64_MAX to `padded`, a power of two above `count` */
    size_t padded;
};

void ranges_put_key(buffer *out, mr_bytes key, input_place place)
{
    buffer_put_bytes(out, key);
    buffer_put_u64(out, place.split);
    buffer_put_u64(out, place.position);
}

static placed_key read_key(cursor *in, const key_order *order)
{
    placed_key item = {.key = cursor_bytes(in), .order = order};
    item.place.split = cursor_u32(in);
    item.place.position = cursor_u64(in);
    in->failed |= type_is_number(order->type) && item.key.size != sizeof(uint64_t);
    return item;
}

static placed_key *read_keys(mr_bytes encoded, const key_order *order, size_t *count, failure *why)
{
    cursor in = cursor_over(encoded);
    for (*count = 0; in.rest.size > 0 && !in.failed; (*count)++) {
        read_key(&in, order);
    }
    placed_key *keys =
        cursor_check(&in, "a sample of keys", why) ? array_new(*count, sizeof *keys, why) : NULL;
    in = cursor_over(encoded);
    for (size_t i = 0; keys != NULL && i < *count; i++) {
        keys[i] = read_key(&in, order);
    }
    return keys;
}

static int compare_places(input_place a, input_place b)
{
    if (a.split != b.split) {
        return a.split < b.split ? -1 : 1;
    }
    return (a.position > b.position) - (a.position < b.position);
}

static int compare_placed_keys(const void *first, const void *second)
{
    const placed_key *a = first;
    const placed_key *b = second;
    int sign = key_compare(a->order, a->key, b->key);
    return sign != 0 ? sign : compare_places(a->place, b->place);
}

bool ranges_choose(const key_order *order, mr_bytes samples, uint32_t partitions,
                   buffer *boundaries, failure *why)
{
    size_t count = 0;
    placed_key *keys = read_keys(samples, order, &count, why);
    if (keys == NULL) {
        return false;
    }
    qsort(keys, count, sizeof *keys, compare_placed_keys);
    for (uint64_t partition = 1; partition < partitions && count > 0; partition++) {
        const placed_key *first = &keys[partition * count / partitions];
        ranges_put_key(boundaries, first->key, first->place);
    }
    free(keys);
    return buffer_check(boundaries, why);
}

static bool index_boundaries(ranges *map, failure *why)
{
    map->boundaries = read_keys(buffer_bytes(&map->encoded), &map->order, &map->count, why);
    for (map->padded = 1; map->padded <= map->count;) {
        map->padded *= 2;
    }
    map->prefixes = array_new(map->padded, sizeof *map->prefixes, why);
    if (map->boundaries == NULL || map->prefixes == NULL) {
        return false;
    }
    for (size_t i = 0; i < map->padded; i++) {
        map->prefixes[i] =
            i < map->count ? key_prefix(&map->order, map->boundaries[i].key) : UINT64_MAX;
    }
    return true;
}

ranges *ranges_new(const key_order *order, mr_bytes boundaries, bool part_equal_keys, failure *why)
{
    ranges *map = array_new(1, sizeof *map, why);
    if (map == NULL) {
        return NULL;
    }
    map->order = *order;
    map->part_equal_keys = part_equal_keys;
    buffer_append(&map->encoded, boundaries.data, boundaries.size);
    if (!buffer_check(&map->encoded, why) || !index_boundaries(map, why)) {
        ranges_free(map);
        return NULL;
    }
    return map;
}

void ranges_free(ranges *map)
{
    if (map != NULL) {
        buffer_free(&map->encoded);
        free(map->boundaries);
        free(map->prefixes);
        free(map);
    }
}

static bool reaches(const ranges *map, const placed_key *boundary, mr_bytes key, input_place place)
{
    const key_order *order = &map->order;
    if (order->group != NULL && mr_equal(key_group(order, key), key_group(order, boundary->key))) {
        return true;
    }
    int sign = key_compare(order, key, boundary->key);
    if (sign == 0 && map->part_equal_keys) {
        sign = compare_places(place, boundary->place);
    }
    return sign >= 0;
}

/* Counts the boundaries that the key reaches, given that it reaches the first `low`. */
static uint32_t find_by_keys(const ranges *map, size_t low, mr_bytes key, input_place place)
{
    for (size_t high = map->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (reaches(map, &map->boundaries[middle], key, place)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (uint32_t)low;
}

uint32_t ranges_find(const ranges *map, mr_bytes key, input_place place)
{
    if (map->order.group != NULL) {
        return find_by_keys(map, 0, key, place);
    }
    uint64_t prefix = key_prefix(&map->order, key);
    size_t below = 0;
    for (size_t step = map->padded / 2; step > 0; step /= 2) {
        below += step & -(size_t)(map->prefixes[below + step - 1] < prefix);
    }
    return map->prefixes[below] != prefix ? (uint32_t)below : find_by_keys(map, below, key, place);
}
