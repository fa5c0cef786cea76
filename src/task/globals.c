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

static bool add(globals *all, const char *name, mr_aggregate aggregate, double value, failure *why)
{
    if (all->count == MOST_GLOBALS) {
        return fail(why, "a job may have %d global values, and \"%s\" is one more", MOST_GLOBALS,
                    name);
    }
    if (aggregate < MR_SUM || aggregate > MR_MAX) {
        return fail(why, "the global value %s needs MR_SUM, MR_MIN or MR_MAX", name);
    }
    global added = {string_copy(name, why), aggregate, value};
    if (added.name != NULL && ARRAY_APPEND(all->items, all->count, all->capacity, added, why)) {
        return true;
    }
    free(added.name);
    return false;
}

bool globals_aggregate(globals *all, const char *name, mr_aggregate aggregate, double value,
                       failure *why)
{
    global *known = globals_find(all, name);
    if (known == NULL) {
        return add(all, name, aggregate, value, why);
    }
    if (known->aggregate != aggregate) {
        return fail(why, "the global value \"%s\" is folded in two different ways", name);
    }
    uint64_t total = double_to_bits(known->value);
    aggregate_update((aggregator){aggregate, MR_DOUBLE}, &total, double_to_bits(value));
    known->value = bits_to_double(total);
    return true;
}

bool globals_aggregate_encoded(globals *all, mr_bytes encoded, failure *why)
{
    for (cursor in = cursor_over(encoded); in.rest.size > 0;) {
        const char *name = cursor_string(&in);
        mr_aggregate aggregate = (mr_aggregate)cursor_u32(&in);
        double value = cursor_double(&in);
        if (!cursor_check(&in, "a list of global values", why) ||
            !globals_aggregate(all, name, aggregate, value, why)) {
            return false;
        }
    }
    return true;
}

bool globals_update(globals *all, const globals *newer, failure *why)
{
    for (size_t i = 0; i < newer->count; i++) {
        const global *fresh = &newer->items[i];
        global *known = globals_find(all, fresh->name);
        if (known != NULL) {
            *known = (global){known->name, fresh->aggregate, fresh->value};
        } else if (!add(all, fresh->name, fresh->aggregate, fresh->value, why)) {
            return false;
        }
    }
    return true;
}

void globals_encode(const globals *all, buffer *out)
{
    for (size_t i = 0; i < all->count; i++) {
        buffer_put_string(out, all->items[i].name);
        buffer_put_u64(out, all->items[i].aggregate);
        buffer_put_double(out, all->items[i].value);
    }
}

void globals_free(globals *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
    }
    free(all->items);
    *all = (globals){0};
}
