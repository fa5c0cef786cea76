#include "parser/name_index.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"

static uint32_t *slot_of(const name_index *index, mr_bytes name)
{
    size_t mask = index->slot_count - 1;
    size_t at = hash_bytes(name, 0) & mask;
    while (index->slots[at] != 0 && !mr_equal(index->names[index->slots[at] - 1], name)) {
        at = (at + 1) & mask;
    }
    return &index->slots[at];
}

size_t name_index_find(const name_index *index, mr_bytes name)
{
    return index->count > 0 ? (size_t)*slot_of(index, name) - 1 : NAME_ABSENT;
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
