#include "base/array.h"

#include <stdlib.h>

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size, failure *why)
{
    if (items != NULL && needed <= *capacity) {
        return items;
    }
    size_t wanted = max_u64(max_u64(needed, 8), *capacity + *capacity / 2);
    void *moved = wanted <= SIZE_MAX / item_size ? realloc(items, wanted * item_size) : NULL;
    if (moved == NULL) {
        fail_memory(why);
        return NULL;
    }
    *capacity = wanted;
    return moved;
}

bool array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size, failure *why)
{
    void *moved = NULL;
    memcpy((void *)&moved, items, sizeof moved);
    moved = array_grow(moved, capacity, needed, item_size, why);
    return moved != NULL && memcpy(items, (void *)&moved, sizeof moved) != NULL;
}

void *array_new(size_t count, size_t item_size, failure *why)
{
    void *items = calloc(count > 0 ? count : 1, item_size);
    if (items == NULL) {
        fail_memory(why);
    }
    return items;
}
