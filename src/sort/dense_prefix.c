#include "sort/dense_prefix.h"

#ifdef __x86_64__

#include <immintrin.h>

#include "base/array.h"

enum {
    LEAST_ENTRIES = 1024,
    SAMPLES = 64,
    MOST_WORDS = 16,
    /* Plain prefixes do well enough if they hold this many bits that vary, or whole keys. */
    ENOUGH_BITS = 24,
    PLAIN_BYTES = 10
};

/* The key is padded with zeros, which keeps the order but for ties. */
static inline uint64_t word_of(mr_bytes key, size_t word)
{
    size_t at = word * sizeof(uint64_t);
    if (key.size < sizeof(uint64_t)) {
        return word == 0 ? __builtin_bswap64(load_partial(key.data, key.size)) : 0;
    }
    /* Sizes vary at random, so this has no branch on where the key ends. */
    size_t from = min_u64(at, key.size - sizeof(uint64_t));
    uint64_t bytes = __builtin_bswap64(load_u64(key.data + from)) << 8 * (at - from) % 64;
    return bytes & (0 - (uint64_t)(at < key.size));
}

static inline mr_bytes key_at(const sorter *sort, size_t entry)
{
    return record_at(sort->base + sort->entries[entry].offset).key;
}

/* Marks the bits that vary among every `step`th key, up to 64 of them. Returns how many words hold
 * those. */
static size_t find_varying_bits(const sorter *sort, size_t step, size_t words, uint64_t *masks)
{
    uint64_t first[MOST_WORDS];
    uint64_t varying[MOST_WORDS] = {0};
    for (size_t word = 0; word < words; word++) {
        first[word] = word_of(key_at(sort, 0), word);
    }
    for (size_t i = 0; i < sort->count; i += step) {
        mr_bytes key = key_at(sort, i);
        for (size_t word = 0; word < words; word++) {
            varying[word] |= word_of(key, word) ^ first[word];
        }
    }
    size_t used = 0;
    int room = 64;
    for (size_t word = 0; word < words; word++) {
        masks[word] = varying[word];
        while (__builtin_popcountll(masks[word]) > room) {
            masks[word] &= masks[word] - 1;
        }
        room -= __builtin_popcountll(masks[word]);
        used = masks[word] != 0 ? word + 1 : used;
    }
    return used;
}

static __attribute__((target("bmi2,popcnt"))) void gather_bits(sorter *sort, size_t words,
                                                               const uint64_t *masks)
{
    for (size_t i = 0; i < sort->count; i++) {
        mr_bytes key = key_at(sort, i);
        uint64_t prefix = 0;
        for (size_t word = 0; word < words; word++) {
            prefix = prefix << __builtin_popcountll(masks[word]) % 64 |
                     _pext_u64(word_of(key, word), masks[word]);
        }
        sort->entries[i].prefix = prefix;
    }
}

bool make_prefixes_dense(sorter *sort)
{
    /* Before Zen 3, AMD takes hundreds of cycles to gather bits. */
    if (sort->count < LEAST_ENTRIES || !__builtin_cpu_supports("bmi2") ||
        __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h")) {
        return false;
    }
    uint64_t masks[MOST_WORDS];
    size_t words = find_varying_bits(sort, sort->count / SAMPLES, MOST_WORDS, masks);
    uint64_t beyond_plain = UINT64_MAX >> 8 * (PLAIN_BYTES - sizeof(uint64_t));
    if (__builtin_popcountll(masks[0]) + __builtin_popcountll(masks[1] & ~beyond_plain) >=
            ENOUGH_BITS ||
        (words <= 2 && (masks[1] & beyond_plain) == 0)) {
        return false;
    }
    gather_bits(sort, find_varying_bits(sort, 1, words, masks), masks);
    return true;
}

#else

bool make_prefixes_dense(sorter *sort)
{
    (void)sort;
    return false;
}

#endif
