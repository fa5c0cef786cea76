#include "base/counters.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/string_list.h"

/* Whether `name` is there; either way, `place` is where it belongs. */
static bool find(const counters *all, const char *name, size_t *place)
{
    size_t low = 0;
    size_t high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(all->items[middle].name, name);
        if (order == 0) {
            *place = middle;
            return true;
        }
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *place = low;
    return false;
}

static bool insert(counters *all, size_t place, const char *name, failure *why)
{
    if (all->count == COUNTERS_MOST) {
        return fail(why, "a job may have %d counters, and \"%s\" is one more", COUNTERS_MOST, name);
    }
    counter added = {.name = string_copy(name, why)};
    if (added.name == NULL || !ARRAY_APPEND(all->items, all->count, all->capacity, added, why)) {
        free(added.name);
        return false;
    }
    memmove(all->items + place + 1, all->items + place, (all->count - 1 - place) * sizeof added);
    all->items[place] = added;
    return true;
}

bool counters_add(counters *all, const char *name, int64_t amount, failure *why)
{
    size_t place = 0;
    if (!find(all, name, &place) && !insert(all, place, name, why)) {
        return false;
    }
    int64_t *value = &all->items[place].value;
    return !__builtin_add_overflow(*value, amount, value) ||
           fail(why, "the counter \"%s\" overflows 64 bits", name);
}

bool counters_add_all(counters *all, const counters *more, failure *why)
{
    for (size_t i = 0; i < more->count; i++) {
        if (!counters_add(all, more->items[i].name, more->items[i].value, why)) {
            return false;
        }
    }
    return true;
}

int64_t counters_get(const counters *all, const char *name)
{
    size_t place = 0;
    return find(all, name, &place) ? all->items[place].value : 0;
}

void counters_encode(const counters *all, buffer *out)
{
    for (size_t i = 0; i < all->count; i++) {
        buffer_put_string(out, all->items[i].name);
        buffer_put_u64(out, (uint64_t)all->items[i].value);
    }
}

bool counters_add_encoded(counters *all, mr_bytes encoded, failure *why)
{
    cursor in = cursor_over(encoded);
    while (in.rest.size > 0) {
        const char *name = cursor_string(&in);
        int64_t amount = (int64_t)cursor_u64(&in);
        if (!cursor_check(&in, "a list of counters", why) ||
            !counters_add(all, name, amount, why)) {
            return false;
        }
    }
    return true;
}

void counters_free(counters *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
    }
    free(all->items);
    *all = (counters){0};
}
