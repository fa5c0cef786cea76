#include "record/table.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/region.h"

enum {
    BATCH = 256,
    SHORT_KEY = 15,
    FIRST_SLOTS = 4096,
    WAITING_KEY_BYTES = 16384,
    /* Once folding has proved useless, this many tables' worth of keys go past it. */
    BYPASS_FACTOR = 64,
    /* Larger tables leave the cache, and must earn their memory by this many uses of a key. */
    CHEAP_SLOTS = 256 * 1024,
    USES_TO_REPAY = 3,
};

#define LONG_MARK (UINT64_C(0xff) << 56)
#define LONG_KEY_SEED UINT64_C(0x6d696c6c72616365)

/* A short key lies in `head` and `tail`, with its size plus one in the last byte. A long key has
 * its hash in `head`, and LONG_MARK and its size in `tail`. A `tail` of 0 marks a free slot. */
typedef struct slot {
    uint64_t head;
    uint64_t tail;
    uint64_t value;
    const char *long_key;
} slot;

struct table {
    fold how;
    record_sink sink;

    region slots;
    size_t capacity; /* a power of two, or 0 while there is no memory */
    size_t most_slots;
    unsigned shift; /* a hash's top bits are its slot, so growing walks memory in order */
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

typedef struct short_mask {
    uint64_t head;
    uint64_t tail;
    uint64_t size_mark;
    uint64_t padding;
} short_mask;

#define LOW_BYTES(count) ((UINT64_C(1) << (8 * (count))) - 1)
#define SIZE_MARK(size) ((uint64_t)((size) + 1) << 56)
// clang-format off
#define IN_HEAD(size) {LOW_BYTES(size), 0, SIZE_MARK(size), 0}
#define IN_BOTH(size) {UINT64_MAX, LOW_BYTES((size) - 8), SIZE_MARK(size), 0}
static const short_mask MASKS[SHORT_KEY + 1] = {
    IN_HEAD(0), IN_HEAD(1), IN_HEAD(2),  IN_HEAD(3),  IN_HEAD(4),  IN_HEAD(5),  IN_HEAD(6),  IN_HEAD(7),
    IN_BOTH(8), IN_BOTH(9), IN_BOTH(10), IN_BOTH(11), IN_BOTH(12), IN_BOTH(13), IN_BOTH(14), IN_BOTH(15),
};
// clang-format on

static inline bool is_long(const slot *item)
{
    return item->tail >= LONG_MARK;
}

static inline mr_bytes key_of(const slot *item)
{
    return is_long(item) ? mr_bytes_of(item->long_key, item->tail - LONG_MARK)
                         : mr_bytes_of(item, (item->tail >> 56) - 1);
}

static inline uint64_t mix(uint64_t head, uint64_t tail)
{
    __uint128_t product =
        (__uint128_t)(head ^ UINT64_C(0x9e3779b97f4a7c15)) * (tail ^ UINT64_C(0xd1b54a32d192ed03));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline slot *slots_of(const table *folded)
{
    return (slot *)(void *)folded->slots.data;
}

static inline slot *home_of(const table *folded, const slot *item)
{
    return slots_of(folded) + (mix(item->head, item->tail) >> folded->shift);
}

static slot describe(mr_bytes key, uint64_t value)
{
    slot item = {.value = value, .long_key = key.data};
    if (key.size > SHORT_KEY) {
        item.head = hash_bytes(key, LONG_KEY_SEED);
        item.tail = LONG_MARK | key.size;
    } else if (key.size >= 8) {
        item.head = load_u64(key.data);
        item.tail = load_u64(key.data + key.size - 8) >> 8 >> (8 * (SHORT_KEY - key.size)) |
                    SIZE_MARK(key.size);
    } else {
        item.head = load_partial(key.data, key.size);
        item.tail = SIZE_MARK(key.size);
    }
    return item;
}

table *table_new(fold how, size_t memory, record_sink sink, failure *why)
{
    table *folded = array_new(1, sizeof *folded, why);
    if (folded == NULL) {
        return NULL;
    }
    folded->how = how;
    folded->sink = sink;
    /* Half for the slots, a quarter for those they grow from, a quarter for long keys. */
    folded->most_slots = FIRST_SLOTS;
    while (folded->most_slots * sizeof(slot) <= memory / 4) {
        folded->most_slots *= 2;
    }
    folded->long_key_room = memory / 4;
    return folded;
}

static void table_release(table *folded)
{
    region_free(&folded->slots);
    region_free(&folded->long_keys);
    folded->capacity = 0;
}

void table_free(table *folded)
{
    if (folded != NULL) {
        table_release(folded);
        free(folded);
    }
}

static bool pass_on(const table *folded, const slot *item, failure *why)
{
    return folded->sink.take(folded->sink.context, key_of(item),
                             fold_pack(folded->how, &item->value), why);
}

static void mark_empty(table *folded)
{
    folded->used = 0;
    folded->offered = 0;
    folded->long_key_bytes = 0;
}

static bool empty_into_sink(table *folded, failure *why)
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

static bool resize(table *folded, size_t capacity, failure *why)
{
    region old = folded->slots;
    region fresh = {0};
    if (!region_ensure(&fresh, capacity * sizeof(slot), why)) {
        return false;
    }
    const slot *from = slots_of(folded);
    size_t old_capacity = folded->capacity;
    folded->slots = fresh;
    folded->capacity = capacity;
    folded->shift = (unsigned)__builtin_clzll(capacity) + 1;
    slot *slots = slots_of(folded);
    for (size_t i = 0; i < old_capacity; i++) {
        if (from[i].tail != 0) {
            slot *to = home_of(folded, &from[i]);
            while (to->tail != 0) {
                to = to + 1 == slots + capacity ? slots : to + 1;
            }
            *to = from[i];
        }
    }
    region_free(&old);
    return true;
}

void table_set_progress(table *folded, double share)
{
    folded->progress = share;
}

static bool keys_seldom_repeat(const table *folded)
{
    return folded->used > folded->offered / 5 * 4;
}

/* Of n keys drawn from a population of p, about n * n / 2p are repeats: that tells p early on. */
static bool is_worth_growing(const table *folded)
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
static bool make_room(table *folded, failure *why)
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

static bool occupy(table *folded, slot *place, const slot *item, failure *why)
{
    const char *kept = NULL;
    if (is_long(item)) {
        mr_bytes key = key_of(item);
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
static bool fold_by_probing(table *folded, slot *place, const slot *item, failure *why)
{
    slot *slots = slots_of(folded);
    for (; place->tail != 0; place = place + 1 == slots + folded->capacity ? slots : place + 1) {
        if (((place->head ^ item->head) | (place->tail ^ item->tail)) == 0 &&
            (!is_long(item) || mr_equal(key_of(place), key_of(item)))) {
            return fold_into(folded->how, &place->value, item->value) || fold_overflowed(why);
        }
    }
    return occupy(folded, place, item, why);
}

static inline __attribute__((always_inline)) bool fold_batch(table *folded, fold how, size_t count,
                                                             failure *why)
{
    for (size_t i = 0; i < count; i++) {
        const slot *item = &folded->waiting[i];
        slot *home = folded->homes[i];
        if (__builtin_expect(((home->head ^ item->head) | (home->tail ^ item->tail)) == 0 &&
                                 !is_long(item),
                             1)) {
            if (!fold_into(how, &home->value, item->value)) {
                return fold_overflowed(why);
            }
        } else if (!fold_by_probing(folded, home, item, why)) {
            return false;
        }
    }
    return true;
}

static bool fold_waiting(table *folded, failure *why)
{
    const fold counting = {MR_SUM, MR_INT64};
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

static bool bypass(table *folded, mr_bytes key, uint64_t value, failure *why)
{
    folded->bypassing -= folded->bypassing > 0;
    folded->offered_in_all++;
    return folded->sink.take(folded->sink.context, key, fold_pack(folded->how, &value), why);
}

bool table_add(table *folded, mr_bytes key, uint64_t value, failure *why)
{
    if (folded->waiting_count == 0 && !make_room(folded, why)) {
        return false;
    }
    if (folded->bypassing > 0) {
        return bypass(folded, key, value, why);
    }
    slot *item = &folded->waiting[folded->waiting_count];
    *item = describe(key, value);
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

static bool load_spans(table *folded, mr_bytes text, const mr_span *keys, size_t count,
                       uint64_t value, failure *why)
{
    slot *slots = slots_of(folded);
    unsigned shift = folded->shift;
    size_t wide_loads_end = text.size > SHORT_KEY ? text.size - SHORT_KEY : 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = keys[i].start;
        size_t size = keys[i].end - start;
        slot *item = &folded->waiting[i];
        uint64_t hash;
        if (__builtin_expect(size <= SHORT_KEY && start < wide_loads_end, 1)) {
            uint64_t head = load_u64(text.data + start) & MASKS[size].head;
            uint64_t tail =
                (load_u64(text.data + start + 8) & MASKS[size].tail) | MASKS[size].size_mark;
            item->head = head;
            item->tail = tail;
            item->value = value;
            hash = mix(head, tail);
        } else if (span_is_within(keys[i], text, why)) {
            *item = describe(mr_bytes_of(text.data + start, size), value);
            hash = mix(item->head, item->tail);
        } else {
            return false;
        }
        folded->homes[i] = slots + (hash >> shift);
        __builtin_prefetch(folded->homes[i]);
    }
    folded->waiting_count = count;
    return true;
}

static bool bypass_spans(table *folded, mr_bytes text, const mr_span *keys, size_t count,
                         uint64_t value, failure *why)
{
    const record_sink sink = folded->sink;
    const mr_bytes packed = fold_pack(folded->how, &value);
    folded->bypassing -= min_u64(folded->bypassing, count);
    folded->offered_in_all += count;
    for (const mr_span *key = keys; key < keys + count; key++) {
        if (!span_is_within(*key, text, why) ||
            !sink.take(sink.context, mr_bytes_of(text.data + key->start, key->end - key->start),
                       packed, why)) {
            return false;
        }
    }
    return true;
}

bool table_add_spans(table *folded, mr_bytes text, const mr_span *keys, size_t count,
                     uint64_t value, failure *why)
{
    bool ok = fold_waiting(folded, why);
    for (size_t done = 0; ok && done < count; done += BATCH) {
        size_t batch = min_u64(BATCH, count - done);
        ok = make_room(folded, why) &&
             (folded->bypassing > 0 ? bypass_spans(folded, text, keys + done, batch, value, why)
                                    : load_spans(folded, text, keys + done, batch, value, why) &&
                                          fold_waiting(folded, why));
    }
    return ok;
}

bool table_drain(table *folded, failure *why)
{
    return fold_waiting(folded, why) && empty_into_sink(folded, why);
}

void table_discard(table *folded)
{
    table_release(folded);
    mark_empty(folded);
    folded->waiting_count = 0;
    folded->waiting_key_bytes = 0;
}
