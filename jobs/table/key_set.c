#include "table/key_set.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    LEAST_SLOTS = 1024,
    PREFETCH_AHEAD = 16
};

typedef struct key_slot {
    uint32_t hash;
    uint32_t key_offset; /* in the entries; 0 for a free slot */
} key_slot;

/* It stands before each key. */
typedef struct entry_header {
    uint32_t number;
    uint32_t size;
} entry_header;

void key_set_free(key_set *set)
{
    free(set->slots);
    free(set->entries.data);
    *set = (key_set){0};
}

size_t key_set_bytes(const key_set *set)
{
    return set->slot_count * sizeof(key_slot) + set->entries_size;
}

static bool make_room(mr_task *task, key_set *set, size_t more)
{
    size_t count = set->slot_count > 0 ? set->slot_count : LEAST_SLOTS;
    while (count < 2 * (set->count + more)) {
        count *= 2;
    }
    if (count == set->slot_count) {
        return true;
    }
    key_slot *slots = calloc(count, sizeof *slots);
    if (slots == NULL) {
        mr_fail(task, "out of memory");
        return false;
    }
    for (size_t i = 0; i < set->slot_count; i++) {
        if (set->slots[i].key_offset != 0) {
            size_t at = set->slots[i].hash & (count - 1);
            while (slots[at].key_offset != 0) {
                at = (at + 1) & (count - 1);
            }
            slots[at] = set->slots[i];
        }
    }
    free(set->slots);
    set->slots = slots;
    set->slot_count = count;
    return true;
}

static void hash_keys(const mr_bytes *keys, size_t count, uint32_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        hashes[i] = (uint32_t)XXH3_64bits(keys[i].data, keys[i].size);
    }
}

static inline void prefetch(const key_set *set, const uint32_t *hashes, size_t left)
{
    size_t mask = set->slot_count - 1;
    if (left > PREFETCH_AHEAD && set->count > 0) {
        __builtin_prefetch(&set->slots[hashes[PREFETCH_AHEAD] & mask]);
        __builtin_prefetch(set->entries.data +
                           set->slots[hashes[PREFETCH_AHEAD / 2] & mask].key_offset);
    }
}

/* Returns the key's slot, or the free one where it belongs. */
static inline key_slot *probe(const key_set *set, mr_bytes key, uint32_t hash, uint32_t *number)
{
    for (size_t at = hash;; at++) {
        key_slot *slot = &set->slots[at & (set->slot_count - 1)];
        if (slot->key_offset == 0) {
            *number = NO_KEY;
            return slot;
        }
        if (slot->hash == hash) {
            const char *stored = set->entries.data + slot->key_offset;
            entry_header header;
            memcpy(&header, stored - sizeof header, sizeof header);
            if (mr_equal(key, mr_bytes_of(stored, header.size))) {
                *number = header.number;
                return slot;
            }
        }
    }
}

bool key_set_add(mr_task *task, key_set *set, const mr_bytes *keys, size_t count, uint32_t *numbers)
{
    if (!make_room(task, set, count)) {
        return false;
    }
    hash_keys(keys, count, numbers);
    for (size_t i = 0; i < count; i++) {
        prefetch(set, numbers + i, count - i);
        uint32_t hash = numbers[i];
        key_slot *slot = probe(set, keys[i], hash, &numbers[i]);
        if (numbers[i] != NO_KEY) {
            continue;
        }
        entry_header header = {set->count, (uint32_t)keys[i].size};
        size_t offset = set->entries_size + sizeof header;
        char *entries = job_buffer_reserve(task, &set->entries, offset + header.size);
        if (entries == NULL) {
            return false;
        }
        memcpy(entries + set->entries_size, &header, sizeof header);
        memcpy(entries + offset, keys[i].data, header.size);
        set->entries_size = offset + header.size;
        *slot = (key_slot){hash, (uint32_t)offset};
        numbers[i] = set->count++;
    }
    return true;
}

void key_set_find(const key_set *set, const mr_bytes *keys, size_t count, uint32_t *numbers)
{
    if (set->count == 0) {
        memset(numbers, 0xff, count * sizeof *numbers);
        return;
    }
    hash_keys(keys, count, numbers);
    for (size_t i = 0; i < count; i++) {
        prefetch(set, numbers + i, count - i);
        probe(set, keys[i], numbers[i], &numbers[i]);
    }
}
