/* K-mers at two bits a base, the first base in the highest bits, so that they sort as their
 * letters do. */
#ifndef JOBS_KMER_BITS_H
#define JOBS_KMER_BITS_H

#include <millrace/types.h>

enum {
    LONGEST_KMER = 63,
    LONGEST_NARROW_KMER = 32, /* which needs no low word */
    KMER_KEY_ROOM = 16
};

typedef struct kmer {
    uint64_t high;
    uint64_t low;
} kmer;

typedef struct kmer_rules {
    size_t k;
    bool canonical;
} kmer_rules;

/* The latest k bases of a sequence. Its functions take `wide` apart, so that a constant false
 * compiles the low words away. */
typedef struct kmer_window {
    kmer forward;
    kmer reverse;
    unsigned last_base; /* its place in the last word */
    uint64_t mask;
    bool canonical;
} kmer_window;

#define KMER_INLINE static inline __attribute__((always_inline))

KMER_INLINE kmer_window kmer_window_for(kmer_rules rules)
{
    unsigned last_base = (unsigned)(128 - 2 * rules.k) % 64;
    return (kmer_window){
        .last_base = last_base, .mask = UINT64_MAX << last_base, .canonical = rules.canonical};
}

KMER_INLINE void kmer_window_push(kmer_window *window, uint64_t base, bool wide)
{
    kmer forward = window->forward;
    kmer reverse = window->reverse;
    if (wide) {
        window->forward = (kmer){forward.high << 2 | forward.low >> 62,
                                 forward.low << 2 | base << window->last_base};
        window->reverse = (kmer){reverse.high >> 2 | ~base << 62,
                                 (reverse.low >> 2 | reverse.high << 62) & window->mask};
    } else {
        window->forward.high = forward.high << 2 | base << window->last_base;
        window->reverse.high = (reverse.high >> 2 | ~base << 62) & window->mask;
    }
}

/* The k-mer that is counted. It has no branch, since the lesser strand is unpredictable. */
KMER_INLINE kmer kmer_window_get(const kmer_window *window, bool wide)
{
    kmer forward = window->forward;
    kmer reverse = window->reverse;
    bool is_less = wide ? ((__uint128_t)reverse.high << 64 | reverse.low) <
                              ((__uint128_t)forward.high << 64 | forward.low)
                        : reverse.high < forward.high;
    uint64_t swap = -(uint64_t)(is_less & window->canonical);
    return (kmer){forward.high ^ ((forward.high ^ reverse.high) & swap),
                  wide ? forward.low ^ ((forward.low ^ reverse.low) & swap) : 0};
}

static inline size_t kmer_key_size(kmer_rules rules)
{
    return (rules.k + 3) / 4;
}

/* The key is the first kmer_key_size of these bytes. */
static inline void kmer_store(kmer bits, char key[KMER_KEY_ROOM])
{
    uint64_t words[] = {__builtin_bswap64(bits.high), __builtin_bswap64(bits.low)};
    memcpy(key, words, sizeof words);
}

#endif
