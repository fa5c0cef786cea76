/* What the hash table's two files share. A slot holds a pair's aggregate itself, or the offset of
 * a row's states. */
#ifndef COMBINE_HASH_TABLE_INTERNAL_H
#define COMBINE_HASH_TABLE_INTERNAL_H

#include "base/array.h"
#include "base/region.h"
#include "combine/hash_table.h"
#include "combine/slot.h"

enum {
    BATCH = UPDATE_MOST_ROWS,
    FIRST_SLOTS = 4096,
    WAITING_KEY_BYTES = 16384
};

typedef struct key_counts {
    uint64_t offered;
    uint64_t added;
} key_counts;

static inline bool keys_seldom_repeat(key_counts keys)
{
    return keys.added > keys.offered / 5 * 4;
}

/* All zero in a table of pairs. */
typedef struct row_states {
    const aggregate_list *list;
    size_t size_limit;
    size_t step; /* rows that are aggregated at once */
    region states;
    size_t state_bytes;
    size_t state_room; /* the region has room for one more step */
    value_pool pool;
    size_t pool_room;
    buffer packed;
    key_counts of_new_keys; /* in the steps whose keys seldom repeated */
} row_states;

struct hash_table {
    aggregator how;
    record_sink sink;

    region slots;
    size_t capacity; /* a power of two, or 0 while there is no memory */
    size_t most_slots;
    unsigned shift; /* from a hash to its slot */
    size_t used;
    uint64_t offered; /* keys since the table was last empty */
    uint64_t offered_in_all;
    double progress;
    uint64_t bypassing;

    region long_keys;
    size_t long_key_room;
    size_t long_key_bytes;

    row_states rows;

    /* Keys whose slots are on their way into the cache. */
    slot waiting[BATCH];
    slot *homes[BATCH];
    size_t waiting_count;
    char waiting_keys[WAITING_KEY_BYTES];
    size_t waiting_key_bytes;
};

/* Leaves room for a batch, with the table at most half full and its slots staying where they are
 * until that batch is combined. */
bool hash_table_make_room(hash_table *table, failure *why);

bool hash_table_emit_states(hash_table *table, mr_bytes key, const char *states, failure *why);

static inline slot *slots_of(const hash_table *table)
{
    return (slot *)(void *)table->slots.data;
}

static inline slot *home_of(const hash_table *table, const slot *item)
{
    return slots_of(table) + (slot_hash(item) >> table->shift);
}

static inline char *states_of(const hash_table *table, const slot *item)
{
    return table->rows.states.data + item->value;
}

/* GCC drops a call to a function that only prefetches. */
static ALWAYS_INLINE void prefetch_states(const hash_table *table, const char *states)
{
    __builtin_prefetch(states);
    __builtin_prefetch(states + table->rows.list->state_size - 1);
}

static ALWAYS_INLINE void prefetch_for_probe(const slot *home, const slot *item)
{
    __builtin_prefetch(slots_match(home, item) ? home->long_key : (const char *)(home + 1));
}

/* The slot that has the item's key, or else the free one where it belongs. */
static inline slot *probe(const hash_table *table, slot *place, const slot *item)
{
    slot *slots = slots_of(table);
    while (place->tail != 0 &&
           !(slots_match(place, item) &&
             (!slot_is_long(item) || long_keys_are_equal(slot_key(item), place->long_key)))) {
        place = place + 1 == slots + table->capacity ? slots : place + 1;
    }
    return place;
}

static inline bool has_room_for_key(const hash_table *table, const slot *item)
{
    return !slot_is_long(item) ||
           slot_key(item).size <= table->long_key_room - table->long_key_bytes;
}

static inline bool occupy(hash_table *table, slot *place, const slot *item, failure *why)
{
    const char *kept = NULL;
    if (slot_is_long(item)) {
        mr_bytes key = slot_key(item);
        if (!region_ensure(&table->long_keys, table->long_key_room, why)) {
            return false;
        }
        kept = memcpy(table->long_keys.data + table->long_key_bytes, key.data, key.size);
        table->long_key_bytes += key.size;
    }
    *place = (slot){item->head, item->tail, item->value, kept};
    table->used++;
    return true;
}

/* Whether so many keys are to go past the table; if so, they count as gone. */
static inline bool should_bypass(hash_table *table, size_t count)
{
    if (table->bypassing == 0) {
        return false;
    }
    table->bypassing -= min_u64(table->bypassing, count);
    table->offered_in_all += count;
    return true;
}

#endif
