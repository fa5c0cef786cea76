#include "input/parser/name_index.h"

#include <stdlib.h>
#include <strings.h>

#include "base/array.h"

/* Blind to letter case, so that all spellings of a name lie in one run of slots. */
static size_t hash_name(mr_bytes name)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < name.size; i++) {
        hash = (hash ^ ((uint8_t)name.data[i] | 0x20)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static uint32_t *slot_of(const name_index *index, mr_bytes name)
{
    size_t mask = index->slot_count - 1;
    size_t at = hash_name(name) & mask;
    while (index->slots[at] != 0 && !mr_equal(index->names[index->slots[at] - 1], name)) {
        at = (at + 1) & mask;
    }
    return &index->slots[at];
}

size_t name_index_find(const name_index *index, mr_bytes name)
{
    return index->count > 0 ? (size_t)*slot_of(index, name) - 1 : NAME_ABSENT;
}

size_t name_index_match(const name_index *index, mr_bytes name)
{
    size_t found = name_index_find(index, name);
    if (found != NAME_ABSENT || index->count == 0) {
        return found;
    }
    size_t mask = index->slot_count - 1;
    for (size_t at = hash_name(name) & mask; index->slots[at] != 0; at = (at + 1) & mask) {
        mr_bytes other = index->names[index->slots[at] - 1];
        if (other.size == name.size && strncasecmp(other.data, name.data, name.size) == 0) {
            if (found != NAME_ABSENT) {
                return NAME_ABSENT;
            }
            found = index->slots[at] - 1;
        }
    }
    return found;
}

static bool make_room(name_index *index, failure *why)
{
    mr_bytes *names =
        array_grow(index->names, &index->capacity, index->count + 1, sizeof *names, why);
    if (names == NULL) {
        return false;
    }
    index->names = names;
    if (index->count * 2 < index->slot_count) {
        return true;
    }
    size_t slot_count = max_u64(index->slot_count * 2, 32);
    uint32_t *slots = array_new(slot_count, sizeof *slots, why);
    if (slots == NULL) {
        return false;
    }
    free(index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
    for (size_t i = 0; i < index->count; i++) {
        *slot_of(index, names[i]) = (uint32_t)i + 1;
    }
    return true;
}

size_t name_index_add(name_index *index, mr_bytes name, failure *why)
{
    size_t known = name_index_find(index, name);
    if (known != NAME_ABSENT) {
        return known;
    }
    char *copy = make_room(index, why) ? array_new(name.size + 1, 1, why) : NULL;
    if (copy == NULL) {
        return NAME_ABSENT;
    }
    memcpy(copy, name.data, name.size);
    *slot_of(index, name) = (uint32_t)index->count + 1;
    index->names[index->count] = mr_bytes_of(copy, name.size);
    return index->count++;
}

void name_index_free(name_index *index)
{
    for (size_t i = 0; i < index->count; i++) {
        free((char *)index->names[i].data);
    }
    free(index->names);
    free(index->slots);
    *index = (name_index){0};
}
