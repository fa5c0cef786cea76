#include "shuffle/range_partitioner.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    DIGITS_PER_BOUNDARY = 128,
    MOST_DIGITS = 128 * 1024
};

typedef struct placed_key {
    mr_bytes key;
    input_place place;
    const key_order *order; /* qsort has no other way to pass it */
} placed_key;

struct range_partitioner {
    key_order order;
    bool split_equal_keys;
    placed_key *boundaries;
    size_t count;

    /* Prefixes from `least` on are cut into even digits. Most digits hold no boundary, and so
     * settle a key's partition at once: it is the number of boundaries below the digit. */
    uint64_t least;
    unsigned shift;
    size_t last_digit;
    uint32_t *below; /* for each digit, and one more */
};

void range_partitioner_put_key(buffer *out, mr_bytes key, input_place place)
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

bool range_partitioner_can_cut_keys(const key_order *order)
{
    return order->compare == NULL && order->group == NULL && !type_is_number(order->type);
}

size_t range_partitioner_common_prefix(mr_bytes a, mr_bytes b)
{
    size_t same = 0;
    while (same < min_u64(a.size, b.size) && a.data[same] == b.data[same]) {
        same++;
    }
    return same;
}

/* Of the first key of each share, a boundary keeps what tells it from the key before. */
static bool cut_into_shares(const placed_key *keys, size_t count, uint64_t shares, size_t memory,
                            buffer *boundaries)
{
    buffer_clear(boundaries);
    for (uint64_t share = 1; share < shares; share++) {
        const placed_key *first = &keys[share * count / shares];
        mr_bytes key = first->key;
        if (range_partitioner_can_cut_keys(first->order)) {
            key.size = min_u64(key.size, range_partitioner_common_prefix(first[-1].key, key) + 1);
        }
        range_partitioner_put_key(boundaries, key, first->place);
        if (boundaries->size + share * RANGE_BYTES_PER_KEY > memory) {
            return false;
        }
    }
    return true;
}

bool range_partitioner_choose(const key_order *order, mr_bytes samples, uint32_t partitions,
                              size_t memory, buffer *boundaries, failure *why)
{
    size_t count = 0;
    placed_key *keys = read_keys(samples, order, &count, why);
    if (keys == NULL) {
        return false;
    }
    qsort(keys, count, sizeof *keys, compare_placed_keys);
    uint64_t shares = min_u64(partitions, count);
    while (!cut_into_shares(keys, count, shares, memory, boundaries)) {
        shares = shares * 3 / 4;
    }
    free(keys);
    return buffer_check(boundaries, why);
}

static inline size_t digit_of(const range_partitioner *map, mr_bytes key)
{
    uint64_t prefix = max_u64(key_prefix(&map->order, key), map->least);
    return min_u64((prefix - map->least) >> map->shift, map->last_digit);
}

static bool index_boundaries(range_partitioner *map, mr_bytes encoded, failure *why)
{
    map->boundaries = read_keys(encoded, &map->order, &map->count, why);
    if (map->boundaries == NULL) {
        return false;
    }
    /* A group may straddle digits, so with groups there is only one. */
    if (map->count > 0 && map->order.group == NULL) {
        map->least = key_prefix(&map->order, map->boundaries[0].key);
        uint64_t span = key_prefix(&map->order, map->boundaries[map->count - 1].key) - map->least;
        while (span >> map->shift > min_u64(map->count * DIGITS_PER_BOUNDARY, MOST_DIGITS)) {
            map->shift++;
        }
        map->last_digit = (span >> map->shift) + 1;
    }
    map->below = array_new(map->last_digit + 2, sizeof *map->below, why);
    for (size_t i = 0; map->below != NULL && i < map->count; i++) {
        map->below[digit_of(map, map->boundaries[i].key) + 1]++;
    }
    for (size_t digit = 0; map->below != NULL && digit <= map->last_digit; digit++) {
        map->below[digit + 1] += map->below[digit];
    }
    return map->below != NULL;
}

range_partitioner *range_partitioner_new(const key_order *order, mr_bytes boundaries,
                                         bool split_equal_keys, failure *why)
{
    range_partitioner *map = array_new(1, sizeof *map, why);
    if (map == NULL) {
        return NULL;
    }
    map->order = *order;
    map->split_equal_keys = split_equal_keys;
    if (!index_boundaries(map, boundaries, why)) {
        range_partitioner_free(map);
        return NULL;
    }
    return map;
}

void range_partitioner_free(range_partitioner *map)
{
    if (map != NULL) {
        free(map->boundaries);
        free(map->below);
        free(map);
    }
}

static bool reaches(const range_partitioner *map, const placed_key *boundary, mr_bytes key,
                    input_place place)
{
    const key_order *order = &map->order;
    if (order->group != NULL && mr_equal(key_group(order, key), key_group(order, boundary->key))) {
        return true;
    }
    int sign = key_compare(order, key, boundary->key);
    if (sign == 0 && map->split_equal_keys) {
        sign = compare_places(place, boundary->place);
    }
    return sign >= 0;
}

/* Counts the boundaries that the key reaches, given that it is from `low` to `high`. */
static __attribute__((noinline)) uint32_t find_by_keys(const range_partitioner *map, size_t low,
                                                       size_t high, mr_bytes key, input_place place)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (reaches(map, &map->boundaries[middle], key, place)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (uint32_t)low;
}

uint32_t range_partitioner_find(const range_partitioner *map, mr_bytes key, input_place place)
{
    const uint32_t *below = map->below + digit_of(map, key);
    return below[0] == below[1] ? below[0] : find_by_keys(map, below[0], below[1], key, place);
}
