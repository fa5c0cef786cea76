/* Seeded records in awkward shapes, and a plain model of their order. */
#ifndef TESTS_UNIT_RECORD_SAMPLES_H
#define TESTS_UNIT_RECORD_SAMPLES_H

#include "support.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/quantity.h"
#include "base/random.h"
#include "record/order.h"

typedef enum key_shape {
    FEW_LETTERS, /* NUL and 0xff among them, and many prefixes of each other */
    ANY_BYTES,
    ALL_EQUAL,
    RISING,
    FALLING,
    LONG_COMMON_PREFIX,
    STAIRCASE, /* a few part from the rest at every depth */
    SPARSE,    /* few bits vary, some of them rarely, and a few keys are cut short */
    INTEGERS,
    DOUBLES,
    OWN_ORDER,
    SHAPE_COUNT
} key_shape;

static inline int longest_first(void *state, mr_bytes a, mr_bytes b)
{
    (void)state;
    return (a.size < b.size) - (a.size > b.size);
}

static inline key_order order_of(key_shape shape)
{
    return (key_order){.type = shape == INTEGERS  ? MR_INT64
                               : shape == DOUBLES ? MR_DOUBLE
                                                  : MR_BYTES,
                       .compare = shape == OWN_ORDER ? longest_first : NULL};
}

static inline int model_compare(key_shape shape, mr_bytes a, mr_bytes b)
{
    if (shape == INTEGERS) {
        return (mr_as_int(a) > mr_as_int(b)) - (mr_as_int(a) < mr_as_int(b));
    }
    if (shape == DOUBLES) {
        double x = mr_as_double(a);
        double y = mr_as_double(b);
        return x != y ? (x > y) - (x < y) : (signbit(y) != 0) - (signbit(x) != 0);
    }
    return shape == OWN_ORDER && a.size != b.size ? longest_first(NULL, a, b) : mr_compare(a, b);
}

enum {
    LONGEST_SAMPLE = 512
};

static inline mr_bytes make_key(key_shape shape, uint64_t *seed, uint64_t index, char *key)
{
    static const double SPECIAL[] = {0.0, -0.0, INFINITY, -INFINITY, 5e-324, -1, 1};
    uint64_t bits = random_next(seed);
    size_t size = sizeof bits;
    if (shape == INTEGERS) {
        bits = (bits >> random_below(seed, 64)) ^ (index % 2 == 0 ? 0 : UINT64_MAX) ^
               (index % 5 == 0 ? INT64_MAX : 0);
        memcpy(key, &bits, size);
    } else if (shape == DOUBLES) {
        double number = index % 4 == 0 ? SPECIAL[bits % COUNT_OF(SPECIAL)]
                                       : ldexp((double)(bits % 99) - 49, (int)(bits >> 58) - 32);
        memcpy(key, &number, size);
    } else if (shape == SPARSE) {
        size = index % 1000 == 999 ? bits % 60 : 60 + bits % 3;
        for (size_t i = 0; i < size; i++) {
            bool varies = i % 7 == 5 || i > 50 || (index % 500 == 499 && i % 11 == 0);
            key[i] = (char)(varies ? random_below(seed, i > 50 && index % 2 == 0 ? 256 : 2) : 0);
        }
    } else if (shape == RISING || shape == FALLING) {
        bits = __builtin_bswap64(shape == RISING ? index : ~index);
        memcpy(key, &bits, size);
    } else {
        size_t shared = shape == ALL_EQUAL ? 30 : shape == LONG_COMMON_PREFIX ? 300 : 0;
        shared = shape == STAIRCASE ? bits % 480 : shared;
        size = shared + (shape == ALL_EQUAL ? 0 : random_below(seed, 20));
        memset(key, 'a', shared);
        for (size_t i = shared; i < size; i++) {
            key[i] = (char)(shape == ANY_BYTES ? random_next(seed)
                                               : (uint8_t) "\0\0a\xff"[random_below(seed, 4)]);
        }
    }
    return mr_bytes_of(key, size);
}

/* Each value begins with its record's number. */
typedef struct samples {
    key_shape shape;
    buffer encoded;
    record *items;
    size_t count;
} samples;

static inline samples make_samples(key_shape shape, size_t count, uint64_t seed, bool some_huge)
{
    static char value[300 * KIB];
    samples made = {
        .shape = shape, .items = array_new(count, sizeof(record), &cause), .count = count};
    assert_quietly(made.items != NULL);
    for (uint64_t i = 0; i < count; i++) {
        char key[LONGEST_SAMPLE];
        memcpy(value, &i, sizeof i);
        size_t padding =
            some_huge && i % 997 == 5 ? random_below(&seed, sizeof value - sizeof i) : i % 30;
        record pair = {make_key(shape, &seed, i, key), mr_bytes_of(value, sizeof i + padding)};
        char *room = buffer_reserve(&made.encoded, record_size(pair));
        assert_quietly(room != NULL);
        made.encoded.size += (size_t)(record_write(room, pair) - room);
    }
    const char *at = made.encoded.data;
    for (size_t i = 0; i < count; i++) {
        at = record_parse(at, made.encoded.data + made.encoded.size, &made.items[i]);
        assert_quietly(at != NULL);
    }
    return made;
}

static inline void samples_free(samples *made)
{
    buffer_free(&made->encoded);
    free(made->items);
}

/* Asserts that `pair` is one of the samples, whole, and that a stable sort puts it after the one
 * numbered `*previous`, which starts as -1. Returns whether their keys are equal. */
static inline bool assert_follows(const samples *made, int64_t *previous, record pair)
{
    assert_quietly(pair.value.data != NULL);
    int64_t number = mr_as_int(pair.value);
    assert_quietly((uint64_t)number < made->count);
    assert_quietly(mr_equal(pair.key, made->items[number].key) &&
                   mr_equal(pair.value, made->items[number].value));
    int sign =
        *previous < 0 ? -1 : model_compare(made->shape, made->items[*previous].key, pair.key);
    assert_quietly(sign < 0 || (sign == 0 && *previous < number));
    *previous = number;
    return sign == 0;
}

#endif
