/* A key and its value as the hash combiner holds them. */
#ifndef COMBINE_SLOT_H
#define COMBINE_SLOT_H

#include "base/array.h"
#include "record/order.h"

enum {
    SHORT_KEY = 15,
    KEY_CHUNK = 16,
    KEY_STEP = 4 * KEY_CHUNK
};

#define LONG_MARK (UINT64_C(0xff) << 56)
#define SIZE_MARK(size) ((uint64_t)((size) + 1) << 56)

/* A short key lies in `head` and `tail`, with its size plus one in the last byte. A long key has
 * its hash in `head`, and LONG_MARK and its size in `tail`. A `tail` of 0 marks a free slot. */
typedef struct slot {
    uint64_t head;
    uint64_t tail;
    uint64_t value;
    const char *long_key;
} slot;

static inline bool slot_is_long(const slot *item)
{
    return item->tail >= LONG_MARK;
}

static inline mr_bytes slot_key(const slot *item)
{
    return slot_is_long(item) ? mr_bytes_of(item->long_key, item->tail - LONG_MARK)
                              : mr_bytes_of(item, (item->tail >> 56) - 1);
}

/* For short keys, whether they are equal. */
static inline bool slots_match(const slot *a, const slot *b)
{
    return ((a->head ^ b->head) | (a->tail ^ b->tail)) == 0;
}

static inline uint64_t hash_words(uint64_t a, uint64_t b)
{
    __uint128_t product =
        (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd1b54a32d192ed03));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Its top bits choose a place, so growing a table walks memory in order. */
static inline uint64_t slot_hash(const slot *item)
{
    return hash_words(item->head, item->tail);
}

/* Long keys go by steps of four chunks, and chunks past the end repeat the last one. A loop that
 * ended with the key would mispredict on nearly every key. */
static inline const char *key_chunk(mr_bytes key, size_t offset)
{
    return key.data + min_u64(offset, key.size - KEY_CHUNK);
}

static inline uint64_t hash_long_key(mr_bytes key)
{
    uint64_t hash = 0;
    for (size_t step = 0; step < key.size; step += KEY_STEP) {
#pragma GCC unroll 4
        for (size_t at = 0; at < KEY_STEP; at += KEY_CHUNK) {
            const char *chunk = key_chunk(key, step + at);
            hash += hash_words(load_u64(chunk), load_u64(chunk + 8) ^ hash);
        }
    }
    return hash;
}

/* For long keys of the same size. */
static inline bool long_keys_are_equal(mr_bytes a, const char *b)
{
    typedef uint64_t chunk __attribute__((vector_size(KEY_CHUNK)));
    chunk differences = {0};
    for (size_t step = 0; step < a.size; step += KEY_STEP) {
#pragma GCC unroll 4
        for (size_t at = 0; at < KEY_STEP; at += KEY_CHUNK) {
            chunk pair[2];
            memcpy(&pair[0], key_chunk(a, step + at), KEY_CHUNK);
            memcpy(&pair[1], key_chunk(mr_bytes_of(b, a.size), step + at), KEY_CHUNK);
            differences |= pair[0] ^ pair[1];
        }
    }
    return (differences[0] | differences[1]) == 0;
}

static inline slot slot_of(mr_bytes key, uint64_t value)
{
    slot item = {.value = value, .long_key = key.data};
    if (key.size > SHORT_KEY) {
        item.head = hash_long_key(key);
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

/* Keys of `text` that start before this offset have 16 bytes to load. */
static inline size_t wide_loads_end(mr_bytes text)
{
    return text.size > SHORT_KEY ? text.size - SHORT_KEY : 0;
}

/* slot_of a short key, with no branch. It loads 16 bytes. */
static inline slot slot_of_padded(const char *key, size_t size, uint64_t value)
{
#define LOW_BYTES(count) ((UINT64_C(1) << (8 * (count))) - 1)
    // clang-format off
#define IN_HEAD(size) {LOW_BYTES(size), 0, SIZE_MARK(size), NULL}
#define IN_BOTH(size) {UINT64_MAX, LOW_BYTES((size) - 8), SIZE_MARK(size), NULL}
    static const slot MASKS[SHORT_KEY + 1] = {
        IN_HEAD(0),  IN_HEAD(1),  IN_HEAD(2),  IN_HEAD(3),  IN_HEAD(4),  IN_HEAD(5),
        IN_HEAD(6),  IN_HEAD(7),  IN_BOTH(8),  IN_BOTH(9),  IN_BOTH(10), IN_BOTH(11),
        IN_BOTH(12), IN_BOTH(13), IN_BOTH(14), IN_BOTH(15),
    };
    // clang-format on
    const slot *mask = &MASKS[size];
    return (slot){.head = load_u64(key) & mask->head,
                  .tail = (load_u64(key + 8) & mask->tail) | mask->value,
                  .value = value};
}

#endif
