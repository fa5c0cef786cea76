#include "record/element.h"

#include <math.h>

#include "base/array.h"

/* How many of the `count` elements from `narrowest` on are needed to reach the set's widest. */
static uint64_t widths_within(unsigned elements, mr_element narrowest, uint64_t count)
{
    while (count > 0 && (elements >> (narrowest + count - 1) & 1) == 0) {
        count--;
    }
    return count;
}

mr_element element_common(unsigned elements)
{
    uint64_t with_sign = widths_within(elements, MR_I8, 4);
    uint64_t without_sign = widths_within(elements, MR_U8, 4);
    uint64_t floats = widths_within(elements, MR_F16, 3);
    if (floats > 0) {
        /* A float holds the integers of half its size. */
        uint64_t needed = max_u64(floats, max_u64(with_sign, without_sign));
        return needed >= 3 ? MR_F64 : (mr_element)(MR_F16 + needed - 1);
    }
    if (with_sign == 0 && without_sign > 0) {
        return (mr_element)(MR_U8 + without_sign - 1);
    }
    uint64_t needed = max_u64(with_sign, without_sign + 1);
    return needed > 4 ? MR_F64 : (mr_element)(MR_I8 + needed - 1);
}

static double from_half(uint16_t bits)
{
    unsigned exponent = bits >> 10 & 31U;
    unsigned fraction = bits & 1023U;
    double size = exponent == 0 ? fraction * 0x1p-24
                                : (fraction + 1024) * 0x1p-25 * (double)(UINT64_C(1) << exponent);
    if (exponent == 31) {
        size = fraction == 0 ? INFINITY : NAN;
    }
    return bits >> 15 != 0 ? -size : size;
}

/* Whole groups of a fixed size, which compilers vectorise at -O2. */
#define GROUP 8
#define CONVERT(element, type, convert)                                                            \
    case element:                                                                                  \
        for (; stride == 1 && i + GROUP <= count; i += GROUP) {                                    \
            for (size_t j = 0; j < GROUP; j++) {                                                   \
                out[i + j] = convert(((const type *)data)[i + j]);                                 \
            }                                                                                      \
        }                                                                                          \
        for (; i < count; i++) {                                                                   \
            out[i] = convert(((const type *)data)[i * stride]);                                    \
        }                                                                                          \
        break

void elements_to_doubles(mr_element element, const void *restrict data, size_t stride, size_t count,
                         double *restrict out)
{
    size_t i = 0;
    switch (element) {
        CONVERT(MR_I8, int8_t, (double));
        CONVERT(MR_I16, int16_t, (double));
        CONVERT(MR_I32, int32_t, (double));
        CONVERT(MR_I64, int64_t, (double));
        CONVERT(MR_U8, uint8_t, (double));
        CONVERT(MR_U16, uint16_t, (double));
        CONVERT(MR_U32, uint32_t, (double));
        CONVERT(MR_U64, uint64_t, (double));
        CONVERT(MR_F16, uint16_t, from_half);
        CONVERT(MR_F32, float, (double));
        CONVERT(MR_F64, double, (double));
    case MR_STRING:
        break;
    }
}

long double element_at(mr_element element, const void *data, size_t index)
{
    if (element == MR_I64) {
        return (long double)((const int64_t *)data)[index];
    }
    if (element == MR_U64) {
        return (long double)((const uint64_t *)data)[index];
    }
    double number = NAN;
    elements_to_doubles(element, (const char *)data + index * element_size(element), 1, 1, &number);
    return number;
}
