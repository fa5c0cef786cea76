#include "task/globals.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/string_list.h"
#include "combine/aggregate.h"

enum {
    MOST_GLOBALS = 1000
};

global *globals_find(const globals *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i].name, name) == 0) {
            return &all->items[i];
        }
    }
    return NULL;
}

static global *find_or_add(globals *all, const char *name, mr_aggregate aggregate, failure *why)
{
    global *known = globals_find(all, name);
    if (known != NULL) {
        return known;
    }
    if (all->count == MOST_GLOBALS) {
        fail(why, "a job may have %d global values, and \"%s\" is one more; use a global vector",
             MOST_GLOBALS, name);
        return NULL;
    }
    if (aggregate < MR_SUM || aggregate > MR_MAX) {
        fail(why, "the global value %s needs MR_SUM, MR_MIN or MR_MAX", name);
        return NULL;
    }
    global added = {.name = string_copy(name, why), .aggregate = aggregate};
    if (added.name != NULL && ARRAY_APPEND(all->items, all->count, all->capacity, added, why)) {
        return &all->items[all->count - 1];
    }
    free(added.name);
    return NULL;
}

bool globals_aggregate(globals *all, const char *name, mr_aggregate aggregate, size_t first,
                       mr_bytes values, failure *why)
{
    global *known = find_or_add(all, name, aggregate, why);
    if (known == NULL) {
        return false;
    }
    if (known->aggregate != aggregate) {
        return fail(why, "the global value \"%s\" is folded in two different ways", name);
    }
    aggregator how = {aggregate, MR_DOUBLE};
    size_t count = values.size / sizeof(double);
    if (first + count > known->count && !array_reserve((void *)&known->values, &known->capacity,
                                                       first + count, sizeof(double), why)) {
        return false;
    }
    while (known->count < first + count) {
        known->values[known->count++] = bits_to_double(aggregate_identity(how));
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t total = double_to_bits(known->values[first + i]);
        aggregate_update(how, &total, load_u64(values.data + i * sizeof(double)));
        known->values[first + i] = bits_to_double(total);
    }
    return true;
}

bool globals_aggregate_encoded(globals *all, mr_bytes encoded, failure *why)
{
    for (cursor in = cursor_over(encoded); in.rest.size > 0;) {
        const char *name = cursor_string(&in);
        mr_aggregate aggregate = (mr_aggregate)cursor_u32(&in);
        mr_bytes values = cursor_bytes(&in);
        if (!cursor_check(&in, "a list of global values", why) ||
            !globals_aggregate(all, name, aggregate, 0, values, why)) {
            return false;
        }
    }
    return true;
}

bool globals_update(globals *all, globals *newer, failure *why)
{
    for (size_t i = 0; i < newer->count; i++) {
        global *fresh = &newer->items[i];
        global *known = find_or_add(all, fresh->name, fresh->aggregate, why);
        if (known == NULL) {
            return false;
        }
        global old = *known;
        *known = *fresh;
        *fresh = old;
    }
    return true;
}

void globals_encode(const globals *all, buffer *out)
{
    for (const global *each = all->items; each != NULL && each < all->items + all->count; each++) {
        buffer_put_string(out, each->name);
        buffer_put_u64(out, each->aggregate);
        buffer_put_bytes(out, mr_bytes_of(each->values, each->count * sizeof(double)));
    }
}

void globals_free(globals *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
        free(all->items[i].values);
    }
    free(all->items);
    *all = (globals){0};
}
