#include "combine/hash_table.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/region.h"
#include "combine/rehash.h"

enum {
    BATCH = 256,
    FIRST_SLOTS = 4096,
    WAITING_KEY_BYTES = 16384,
    /* Once folding has proved useless, this many tables' worth of keys go past it. */
    BYPASS_FACTOR = 64,
    /* Larger tables leave the cache, and must earn their memory by this many uses of a key. */
    CHEAP_SLOTS = 256 * 1024,
    USES_TO_REPAY = 3,
};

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

    /* Keys whose slots are on their way into the cache. */
    slot waiting[BATCH];
    slot *homes[BATCH];
    size_t waiting_count;
    char waiting_keys[WAITING_KEY_BYTES];
    size_t waiting_key_bytes;
};

static inline slot *slots_of(const hash_table *folded)
{
    return (slot *)(void *)folded->slots.data;
}

static inline slot *home_of(const hash_table *folded, const slot *item)
{
    return slots_of(folded) + (slot_hash(item) >> folded->shift);
}

hash_table *hash_table_new(aggregator how, size_t memory, record_sink sink, failure *why)
{
    hash_table *folded = array_new(1, sizeof *folded, why);
    if (folded == NULL) {
        return NULL;
    }
    folded->how = how;
    folded->sink = sink;
    /* Up to half for the slots, and a quarter for long keys. */
    folded->most_slots = FIRST_SLOTS;
    while (folded->most_slots * sizeof(slot) <= memory / 4) {
        folded->most_slots *= 2;
    }
    folded->long_key_room = memory / 4;
    return folded;
}

static void hash_table_release(hash_table *folded)
{
    region_free(&folded->slots);
    region_free(&folded->long_keys);
    folded->capacity = 0;
}

void hash_table_free(hash_table *folded)
{
    if (folded != NULL) {
        hash_table_release(folded);
        free(folded);
    }
}

static bool pass_on(const hash_table *folded, const slot *item, failure *why)
{
    return folded->sink.take(folded->sink.context, slot_key(item),
                             aggregate_pack(folded->how, &item->value), why);
}

static void mark_empty(hash_table *folded)
{
    folded->used = 0;
    folded->offered = 0;
    folded->long_key_bytes = 0;
}

static bool empty_into_sink(hash_table *folded, failure *why)
{
    slot *slots = slots_of(folded);
    for (size_t first = 0; first < folded->capacity && folded->used > 0; first += BATCH) {
        /* Which slots are taken is random, so list them without a branch. */
        slot *taken[BATCH];
        size_t count = 0;
        for (slot *item = slots + first; item < slots + first + BATCH; item++) {
            taken[count] = item;
            count += item->tail != 0;
        }
        for (size_t i = 0; i < count; i++) {
            if (!pass_on(folded, taken[i], why)) {
                return false;
            }
            taken[i]->tail = 0;
        }
        folded->used -= count;
    }
    mark_empty(folded);
    return true;
}

static bool resize(hash_table *folded, size_t capacity, failure *why)
{
    size_t size = capacity * sizeof(slot);
    if (size > folded->slots.size) {
        /* One that fills a huge page gets room for all its growth, which is free until touched. */
        region fresh = {0};
        if (!region_ensure(&fresh, size < 2 * MIB ? size : folded->most_slots * sizeof(slot),
                           why)) {
            return false;
        }
        if (folded->capacity > 0) {
            rehash_into((slot *)(void *)fresh.data, capacity, slots_of(folded), folded->capacity);
        }
        region_free(&folded->slots);
        folded->slots = fresh;
    } else if (!rehash_in_place(slots_of(folded), capacity, folded->capacity, why)) {
        return false;
    }
    folded->capacity = capacity;
    folded->shift = shift_for(capacity);
    return true;
}

void hash_table_set_progress(hash_table *folded, double share)
{
    folded->progress = share;
}

static bool keys_seldom_repeat(const hash_table *folded)
{
    return folded->used > folded->offered / 5 * 4;
}

/* Of n keys drawn from a population of p, about n * n / 2p are repeats: that tells p early on. */
static bool is_worth_growing(const hash_table *folded)
{
    if (folded->capacity < CHEAP_SLOTS || !keys_seldom_repeat(folded) || folded->progress <= 0) {
        return true;
    }
    double offered = (double)folded->offered;
    double population = offered * offered / (2 * (offered - (double)folded->used) + 1);
    double to_come = (double)folded->offered_in_all * (1 / folded->progress - 1);
    return to_come > USES_TO_REPAY * population && population < (double)folded->most_slots;
}

/* Leaves room for a batch, with the table at most half full and its slots staying where they are
 * until that batch is folded. */
static bool make_room(hash_table *folded, failure *why)
{
    bool keys_full = folded->long_key_bytes > folded->long_key_room / 8 * 7;
    if (folded->used + BATCH <= folded->capacity / 2 && !keys_full) {
        return true;
    }
    if (folded->capacity < folded->most_slots && !keys_full && is_worth_growing(folded)) {
        size_t factor = folded->capacity * sizeof(slot) < 16 * MIB ? 4 : 2;
        size_t capacity = clamp_u64(folded->capacity * factor, FIRST_SLOTS, folded->most_slots);
        return resize(folded, capacity, why);
    }
    if (keys_seldom_repeat(folded)) {
        folded->bypassing = folded->used * BYPASS_FACTOR;
    }
    return empty_into_sink(folded, why);
}

static bool occupy(hash_table *folded, slot *place, const slot *item, failure *why)
{
    const char *kept = NULL;
    if (slot_is_long(item)) {
        mr_bytes key = slot_key(item);
        if (key.size > folded->long_key_room - folded->long_key_bytes) {
            return pass_on(folded, item, why);
        }
        if (!region_ensure(&folded->long_keys, folded->long_key_room, why)) {
            return false;
        }
        kept = memcpy(folded->long_keys.data + folded->long_key_bytes, key.data, key.size);
        folded->long_key_bytes += key.size;
    }
    *place = (slot){item->head, item->tail, item->value, kept};
    folded->used++;
    return true;
}

/* All but the common case, which is a short key found in its home slot. */
static bool fold_by_probing(hash_table *folded, slot *place, const slot *item, failure *why)
{
    slot *slots = slots_of(folded);
    for (; place->tail != 0; place = place + 1 == slots + folded->capacity ? slots : place + 1) {
        if (slots_match(place, item) &&
            (!slot_is_long(item) || mr_equal(slot_key(place), slot_key(item)))) {
            return aggregate_update(folded->how, &place->value, item->value) ||
                   aggregate_overflowed(why);
        }
    }
    return occupy(folded, place, item, why);
}

static inline __attribute__((always_inline)) bool fold_batch(hash_table *folded, aggregator how,
                                                             size_t count, failure *why)
{
    for (size_t i = 0; i < count; i++) {
        const slot *item = &folded->waiting[i];
        slot *home = folded->homes[i];
        if (__builtin_expect(slots_match(home, item) && !slot_is_long(item), 1)) {
            if (!aggregate_update(how, &home->value, item->value)) {
                return aggregate_overflowed(why);
            }
        } else if (!fold_by_probing(folded, home, item, why)) {
            return false;
        }
    }
    return true;
}

static bool fold_waiting(hash_table *folded, failure *why)
{
    const aggregator counting = {MR_SUM, MR_INT64};
    size_t count = folded->waiting_count;
    folded->waiting_count = 0;
    folded->waiting_key_bytes = 0;
    folded->offered += count;
    folded->offered_in_all += count;
    /* A constant fold compiles to one addition. */
    return folded->how.aggregate == MR_SUM && folded->how.type == MR_INT64
               ? fold_batch(folded, counting, count, why)
               : fold_batch(folded, folded->how, count, why);
}

/* Whether so many keys are to go past the table; if so, they count as gone. */
static bool skips(hash_table *folded, size_t count)
{
    if (folded->bypassing == 0) {
        return false;
    }
    folded->bypassing -= min_u64(folded->bypassing, count);
    folded->offered_in_all += count;
    return true;
}

bool hash_table_add(hash_table *folded, mr_bytes key, uint64_t value, failure *why)
{
    if (folded->waiting_count == 0 && !make_room(folded, why)) {
        return false;
    }
    if (skips(folded, 1)) {
        return folded->sink.take(folded->sink.context, key, aggregate_pack(folded->how, &value),
                                 why);
    }
    slot *item = &folded->waiting[folded->waiting_count];
    *item = slot_of(key, value);
    slot *home = home_of(folded, item);
    __builtin_prefetch(home);
    folded->homes[folded->waiting_count++] = home;
    if (key.size > SHORT_KEY) {
        /* The caller's bytes do not outlast this call. */
        if (key.size > WAITING_KEY_BYTES - folded->waiting_key_bytes) {
            return fold_waiting(folded, why);
        }
        item->long_key =
            memcpy(folded->waiting_keys + folded->waiting_key_bytes, key.data, key.size);
        folded->waiting_key_bytes += key.size;
    }
    return folded->waiting_count < BATCH || fold_waiting(folded, why);
}

/* Returns the end of the records that it took, or NULL if they are malformed. */
static const char *load_records(hash_table *folded, const char *at, const char *end)
{
    slot *slots = slots_of(folded);
    unsigned shift = folded->shift;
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
        folded->waiting[count] = item;
        folded->homes[count] = home;
    }
    folded->waiting_count = count;
    return at;
}

bool hash_table_add_records(hash_table *folded, mr_bytes records, failure *why)
{
    const char *end = records.data + records.size;
    bool ok = fold_waiting(folded, why);
    for (const char *at = records.data; ok && at != end;) {
        ok = make_room(folded, why) &&
             ((at = load_records(folded, at, end)) != NULL || records_are_malformed(why)) &&
             fold_waiting(folded, why);
    }
    return ok;
}

static bool load_spans(hash_table *folded, mr_bytes text, const mr_span *keys, size_t count,
                       uint64_t value, failure *why)
{
    slot *slots = slots_of(folded);
    unsigned shift = folded->shift;
    size_t loads_end = wide_loads_end(text);
    for (size_t i = 0; i < count; i++) {
        size_t start = keys[i].start;
        size_t size = keys[i].end - start;
        slot *item = &folded->waiting[i];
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
        folded->homes[i] = slots + (hash >> shift);
        __builtin_prefetch(folded->homes[i]);
    }
    folded->waiting_count = count;
    return true;
}

static bool bypass_spans(hash_table *folded, mr_bytes text, const mr_span *keys, size_t count,
                         uint64_t value, failure *why)
{
    const record_sink sink = folded->sink;
    const mr_bytes packed = aggregate_pack(folded->how, &value);
    for (const mr_span *key = keys; key < keys + count; key++) {
        if (!span_is_within(*key, text, why) ||
            !sink.take(sink.context, mr_bytes_of(text.data + key->start, key->end - key->start),
                       packed, why)) {
            return false;
        }
    }
    return true;
}

bool hash_table_add_spans(hash_table *folded, mr_bytes text, const mr_span *keys, size_t count,
                          uint64_t value, failure *why)
{
    bool ok = fold_waiting(folded, why);
    for (size_t done = 0; ok && done < count; done += BATCH) {
        size_t batch = min_u64(BATCH, count - done);
        ok = make_room(folded, why) &&
             (skips(folded, batch) ? bypass_spans(folded, text, keys + done, batch, value, why)
                                   : load_spans(folded, text, keys + done, batch, value, why) &&
                                         fold_waiting(folded, why));
    }
    return ok;
}

bool hash_table_drain(hash_table *folded, failure *why)
{
    return fold_waiting(folded, why) && empty_into_sink(folded, why);
}

void hash_table_discard(hash_table *folded)
{
    hash_table_release(folded);
    mark_empty(folded);
    folded->waiting_count = 0;
    folded->waiting_key_bytes = 0;
}
