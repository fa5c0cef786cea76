/* The aggregate of a pair's value or a global: a sum, minimum or maximum whose whole state is the
 * bits of one integer or double. Those of rows are in function.h. */
#ifndef COMBINE_AGGREGATE_H
#define COMBINE_AGGREGATE_H

#include <math.h>

#include "base/failure.h"
#include "record/order.h"

typedef struct aggregator {
    mr_aggregate aggregate;
    mr_type type;
} aggregator;

static inline double bits_to_double(uint64_t bits)
{
    return mr_as_double(mr_bytes_of(&bits, sizeof bits));
}

static inline uint64_t double_to_bits(double number)
{
    return load_u64((const char *)&number);
}

/* A NaN wins, as in NumPy, and -0 is below 0, so that the order of values does not matter. */
static inline uint64_t aggregate_extreme(aggregator how, uint64_t a, uint64_t b)
{
    if (how.type == MR_DOUBLE && (isnan(bits_to_double(a)) || isnan(bits_to_double(b)))) {
        return double_to_bits(NAN);
    }
    bool a_is_less = numeric_rank(how.type, mr_bytes_of(&a, sizeof a)) <
                     numeric_rank(how.type, mr_bytes_of(&b, sizeof b));
    return a_is_less == (how.aggregate == MR_MIN) ? a : b;
}

/* The total of no values. */
static inline uint64_t aggregate_identity(aggregator how)
{
    if (how.aggregate == MR_SUM) {
        return 0;
    }
    if (how.type == MR_DOUBLE) {
        return double_to_bits(how.aggregate == MR_MIN ? INFINITY : -INFINITY);
    }
    return (uint64_t)(how.aggregate == MR_MIN ? INT64_MAX : INT64_MIN);
}

/* False if an integer sum overflows. */
static inline bool aggregate_update(aggregator how, uint64_t *total, uint64_t value)
{
    if (how.aggregate != MR_SUM) {
        *total = aggregate_extreme(how, *total, value);
        return true;
    }
    if (how.type == MR_DOUBLE) {
        *total = double_to_bits(bits_to_double(*total) + bits_to_double(value));
        return true;
    }
    return !__builtin_add_overflow((int64_t)*total, (int64_t)value, (int64_t *)total);
}

static inline bool aggregate_overflowed(failure *why)
{
    return fail(why, "the sum of one key's values overflows 64 bits");
}

/* Between map and reduce an integer leaves out its high bytes where they only repeat its sign,
 * since most are small counts. `bits` must last as long as what this returns. */
static inline mr_bytes aggregate_pack(aggregator how, const uint64_t *bits)
{
    size_t spare = how.type == MR_INT64 ? (size_t)__builtin_clrsbll((long long)*bits) / 8 : 0;
    return mr_bytes_of(bits, sizeof *bits - spare);
}

static inline uint64_t aggregate_unpack(mr_bytes packed)
{
    if (packed.size == 1) {
        return (uint64_t)(int64_t)(int8_t)packed.data[0];
    }
    size_t size = packed.size < sizeof(uint64_t) ? packed.size : sizeof(uint64_t);
    uint64_t sign = size > 0 ? UINT64_C(1) << (8 * size - 1) : 0;
    return (load_partial(packed.data, size) ^ sign) - sign;
}

#endif
