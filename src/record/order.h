/* The order of a job's keys, and the 64-bit prefixes that stand in for them while sorting. */
#ifndef RECORD_ORDER_H
#define RECORD_ORDER_H

#include <millrace/job.h>

#include "record/codec.h"
#include "record/schema.h"

typedef struct key_order {
    mr_type type;
    mr_compare_fn *compare; /* or NULL */
    mr_group_fn *group;     /* or NULL */
    void *state;
} key_order;

enum {
    PREFIX_BYTES = 7
};

/* The first `size` bytes, at most 8, as a little-endian number. Reads no further. */
static inline uint64_t load_partial(const char *from, size_t size)
{
    if (size >= 4) {
        uint32_t low;
        uint32_t high;
        memcpy(&low, from, 4);
        memcpy(&high, from + size - 4, 4);
        return low | (uint64_t)high << (8 * (size - 4));
    }
    if (size == 0) {
        return 0;
    }
    const uint8_t *bytes = (const uint8_t *)from;
    return bytes[0] | (uint64_t)bytes[size / 2] << (8 * (size / 2)) |
           (uint64_t)bytes[size - 1] << (8 * (size - 1));
}

/* Seven bytes from `depth` on, then how many bytes there are, counted up to 8. Prefixes order as
 * their keys do, and equal ones that count fewer than 8 belong to equal keys. */
static inline uint64_t bytes_prefix(mr_bytes key, size_t depth)
{
    size_t left = key.size - depth;
    if (left > PREFIX_BYTES) {
        return (__builtin_bswap64(load_u64(key.data + depth)) & ~UINT64_C(0xff)) | 8;
    }
    return __builtin_bswap64(load_partial(key.data + depth, left)) | left;
}

static inline bool prefix_ends_key(uint64_t prefix)
{
    return (prefix & 0xff) <= PREFIX_BYTES;
}

/* Unequal prefixes order their keys. A job's own order has no useful ones. */
static inline uint64_t key_prefix(const key_order *order, mr_bytes key)
{
    if (order->compare != NULL) {
        return 0;
    }
    return type_is_number(order->type) ? numeric_rank(order->type, key) : bytes_prefix(key, 0);
}

/* 0 only for keys of the same bytes. */
static inline int key_compare(const key_order *order, mr_bytes a, mr_bytes b)
{
    if (order->compare != NULL) {
        int sign = order->compare(order->state, a, b);
        return sign != 0 ? sign : mr_compare(a, b);
    }
    if (type_is_number(order->type)) {
        uint64_t rank_a = numeric_rank(order->type, a);
        uint64_t rank_b = numeric_rank(order->type, b);
        return (rank_a > rank_b) - (rank_a < rank_b);
    }
    return mr_compare(a, b);
}

static inline mr_bytes key_group(const key_order *order, mr_bytes key)
{
    return order->group != NULL ? order->group(order->state, key) : key;
}

#endif
