#include "combine/hash_table_internal.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/region.h"
#include "combine/rehash.h"

enum {
    /* Once combining has proved useless, this many tables' worth of keys go past it. */
    BYPASS_FACTOR = 64,
    /* Larger tables leave the cache, and must earn their memory by this many uses of a key. */
    CHEAP_SLOTS = 256 * 1024,
    USES_TO_REPAY = 3,
    FETCH_AHEAD = 12
};

hash_table *hash_table_new(aggregator how, size_t memory, record_sink sink, failure *why)
{
    hash_table *table = array_new(1, sizeof *table, why);
    if (table == NULL) {
        return NULL;
    }
    table->how = how;
    table->sink = sink;
    /* Up to half for the slots, and a quarter for long keys. */
    table->most_slots = FIRST_SLOTS;
    while (table->most_slots * sizeof(slot) <= memory / 4) {
        table->most_slots *= 2;
    }
    table->long_key_room = memory / 4;
    return table;
}

static void hash_table_release(hash_table *table)
{
    region_free(&table->slots);
    region_free(&table->long_keys);
    region_free(&table->rows.states);
    buffer_free(&table->rows.packed);
    table->capacity = 0;
}

void hash_table_free(hash_table *table)
{
    if (table != NULL) {
        hash_table_discard(table);
        free(table);
    }
}

static bool emit_slot(hash_table *table, const slot *item, failure *why)
{
    if (table->rows.list != NULL) {
        return hash_table_emit_states(table, slot_key(item), states_of(table, item), why);
    }
    return table->sink.take(table->sink.context, slot_key(item),
                            aggregate_pack(table->how, &item->value), why);
}

static void mark_empty(hash_table *table)
{
    table->used = 0;
    table->offered = 0;
    table->long_key_bytes = 0;
    table->rows.state_bytes = 0;
    table->rows.of_new_keys = (key_counts){0};
    value_pool_clear(&table->rows.pool);
}

static bool empty_into_sink(hash_table *table, failure *why)
{
    slot *slots = slots_of(table);
    for (size_t first = 0; first < table->capacity && table->used > 0; first += BATCH) {
        /* Which slots are taken is random, so list them without a branch. */
        slot *taken[BATCH];
        size_t count = 0;
        for (slot *item = slots + first; item < slots + first + BATCH; item++) {
            taken[count] = item;
            count += item->tail != 0;
        }
        for (size_t i = 0, fetched = 0; i < count; i++) {
            for (; table->rows.list != NULL && fetched < min_u64(i + FETCH_AHEAD, count);
                 fetched++) {
                __builtin_prefetch(slot_key(taken[fetched]).data);
                prefetch_states(table, states_of(table, taken[fetched]));
            }
            if (!emit_slot(table, taken[i], why)) {
                return false;
            }
            taken[i]->tail = 0;
        }
        table->used -= count;
    }
    mark_empty(table);
    return true;
}

static bool resize(hash_table *table, size_t capacity, failure *why)
{
    size_t size = capacity * sizeof(slot);
    if (size > table->slots.size) {
        /* One that fills a huge page gets room for all its growth, which is free until touched. */
        region fresh = {0};
        if (!region_ensure(&fresh, size < 2 * MIB ? size : table->most_slots * sizeof(slot), why)) {
            return false;
        }
        if (table->capacity > 0) {
            rehash_into((slot *)(void *)fresh.data, capacity, slots_of(table), table->capacity);
        }
        region_free(&table->slots);
        table->slots = fresh;
    } else if (!rehash_in_place(slots_of(table), capacity, table->capacity, why)) {
        return false;
    }
    table->capacity = capacity;
    table->shift = shift_for(capacity);
    return true;
}

void hash_table_set_progress(hash_table *table, double share)
{
    table->progress = share;
}

/* Of n keys drawn from a population of p, about n * n / 2p are repeats: that tells p early on. */
static bool is_worth_growing(const hash_table *table)
{
    /* Batches of a few hot keys must not hide that the table fills with keys that never recur. */
    key_counts seen = table->rows.of_new_keys.added > table->used / 4 * 3
                          ? table->rows.of_new_keys
                          : (key_counts){table->offered, table->used};
    if (table->capacity < CHEAP_SLOTS || !keys_seldom_repeat(seen) || table->progress <= 0) {
        return true;
    }
    double offered = (double)seen.offered;
    double population = offered * offered / (2 * (offered - (double)seen.added) + 1);
    double to_come = (double)table->offered_in_all * (1 / table->progress - 1);
    return to_come > USES_TO_REPAY * population && population < (double)table->most_slots;
}

bool hash_table_make_room(hash_table *table, failure *why)
{
    const row_states *rows = &table->rows;
    bool is_full = table->long_key_bytes > table->long_key_room / 8 * 7 ||
                   rows->state_bytes > rows->state_room || rows->pool.size > rows->pool_room;
    if (table->used + BATCH <= table->capacity / 2 && !is_full) {
        return true;
    }
    if (table->capacity < table->most_slots && !is_full && is_worth_growing(table)) {
        size_t factor = table->capacity * sizeof(slot) < 16 * MIB ? 4 : 2;
        size_t capacity = clamp_u64(table->capacity * factor, FIRST_SLOTS, table->most_slots);
        return resize(table, capacity, why);
    }
    if (keys_seldom_repeat((key_counts){table->offered, table->used})) {
        table->bypassing = table->used * BYPASS_FACTOR;
    }
    return empty_into_sink(table, why);
}

/* All but the common case, which is a short key found in its home slot. */
static bool update_by_probing(hash_table *table, slot *home, const slot *item, failure *why)
{
    slot *place = probe(table, home, item);
    if (place->tail != 0) {
        return aggregate_update(table->how, &place->value, item->value) ||
               aggregate_overflowed(why);
    }
    return has_room_for_key(table, item) ? occupy(table, place, item, why)
                                         : emit_slot(table, item, why);
}

/* The other keys wait for what they need next: a long key's bytes, or the slot after the home. */
static ALWAYS_INLINE bool update_batch(hash_table *table, aggregator how, size_t count,
                                       failure *why)
{
    uint16_t others[BATCH];
    size_t other_count = 0;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        const slot *item = &table->waiting[i];
        slot *home = table->homes[i];
        if (__builtin_expect(slots_match(home, item) && !slot_is_long(item), 1)) {
            ok &= aggregate_update(how, &home->value, item->value);
        } else {
            prefetch_for_probe(home, item);
            others[other_count++] = (uint16_t)i;
        }
    }
    ok = ok || aggregate_overflowed(why);
    for (size_t i = 0; ok && i < other_count; i++) {
        ok = update_by_probing(table, table->homes[others[i]], &table->waiting[others[i]], why);
    }
    return ok;
}

static bool flush_waiting(hash_table *table, failure *why)
{
    const aggregator counting = {MR_SUM, MR_INT64};
    size_t count = table->waiting_count;
    table->waiting_count = 0;
    table->waiting_key_bytes = 0;
    table->offered += count;
    table->offered_in_all += count;
    /* A constant aggregator compiles to one addition. */
    return table->how.aggregate == MR_SUM && table->how.type == MR_INT64
               ? update_batch(table, counting, count, why)
               : update_batch(table, table->how, count, why);
}

bool hash_table_add(hash_table *table, mr_bytes key, uint64_t value, failure *why)
{
    if (table->waiting_count == 0 && !hash_table_make_room(table, why)) {
        return false;
    }
    if (should_bypass(table, 1)) {
        return table->sink.take(table->sink.context, key, aggregate_pack(table->how, &value), why);
    }
    slot *item = &table->waiting[table->waiting_count];
    *item = slot_of(key, value);
    slot *home = home_of(table, item);
    __builtin_prefetch(home);
    table->homes[table->waiting_count++] = home;
    if (key.size > SHORT_KEY) {
        /* The caller's bytes do not outlast this call. */
        if (key.size > WAITING_KEY_BYTES - table->waiting_key_bytes) {
            return flush_waiting(table, why);
        }
        item->long_key = memcpy(table->waiting_keys + table->waiting_key_bytes, key.data, key.size);
        table->waiting_key_bytes += key.size;
    }
    return table->waiting_count < BATCH || flush_waiting(table, why);
}

/* Returns the end of the records that it took, or NULL if they are malformed. */
static const char *load_records(hash_table *table, const char *at, const char *end)
{
    slot *slots = slots_of(table);
    unsigned shift = table->shift;
    size_t count = 0;
    for (; at != end && count < BATCH; count++) {
        record pair;
        at = record_parse(at, end, &pair);
        if (at == NULL) {
            return NULL;
        }
        uint64_t value = aggregate_unpack(pair.value);
        slot item = pair.key.size <= SHORT_KEY && end - pair.key.data > SHORT_KEY
                        ? slot_of_padded(pair.key.data, pair.key.size, value)
                        : slot_of(pair.key, value);
        slot *home = slots + (slot_hash(&item) >> shift);
        __builtin_prefetch(home);
        __builtin_prefetch(home + 1); /* many of these keys are new, and probe on */
        table->waiting[count] = item;
        table->homes[count] = home;
    }
    table->waiting_count = count;
    return at;
}

bool hash_table_add_records(hash_table *table, mr_bytes records, failure *why)
{
    const char *end = records.data + records.size;
    bool ok = flush_waiting(table, why);
    for (const char *at = records.data; ok && at != end;) {
        ok = hash_table_make_room(table, why) &&
             ((at = load_records(table, at, end)) != NULL || records_are_malformed(why)) &&
             flush_waiting(table, why);
    }
    return ok;
}

static bool load_spans(hash_table *table, mr_bytes text, const mr_span *keys, size_t count,
                       uint64_t value, failure *why)
{
    slot *slots = slots_of(table);
    unsigned shift = table->shift;
    size_t loads_end = wide_loads_end(text);
    for (size_t i = 0; i < count; i++) {
        size_t start = keys[i].start;
        size_t size = keys[i].end - start;
        slot *item = &table->waiting[i];
        uint64_t hash;
        if (__builtin_expect(size <= SHORT_KEY && start < loads_end, 1)) {
            slot loaded = slot_of_padded(text.data + start, size, value);
            item->head = loaded.head;
            item->tail = loaded.tail;
            item->value = value;
            hash = slot_hash(&loaded);
        } else if (span_is_within(keys[i], text, why)) {
            *item = slot_of(mr_bytes_of(text.data + start, size), value);
            hash = slot_hash(item);
        } else {
            return false;
        }
        table->homes[i] = slots + (hash >> shift);
        __builtin_prefetch(table->homes[i]);
    }
    table->waiting_count = count;
    return true;
}

static bool bypass_spans(hash_table *table, mr_bytes text, const mr_span *keys, size_t count,
                         uint64_t value, failure *why)
{
    const record_sink sink = table->sink;
    const mr_bytes packed = aggregate_pack(table->how, &value);
    for (const mr_span *key = keys; key < keys + count; key++) {
        if (!span_is_within(*key, text, why) ||
            !sink.take(sink.context, mr_bytes_of(text.data + key->start, key->end - key->start),
                       packed, why)) {
            return false;
        }
    }
    return true;
}

bool hash_table_add_spans(hash_table *table, mr_bytes text, const mr_span *keys, size_t count,
                          uint64_t value, failure *why)
{
    bool ok = flush_waiting(table, why);
    for (size_t done = 0; ok && done < count; done += BATCH) {
        size_t batch = min_u64(BATCH, count - done);
        ok = hash_table_make_room(table, why) &&
             (should_bypass(table, batch)
                  ? bypass_spans(table, text, keys + done, batch, value, why)
                  : load_spans(table, text, keys + done, batch, value, why) &&
                        flush_waiting(table, why));
    }
    return ok;
}

bool hash_table_drain(hash_table *table, failure *why)
{
    return flush_waiting(table, why) && empty_into_sink(table, why);
}

void hash_table_discard(hash_table *table)
{
    hash_table_release(table);
    mark_empty(table);
    table->waiting_count = 0;
    table->waiting_key_bytes = 0;
}
