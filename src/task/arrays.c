/* What map can ask of a block of a dataset. */
#include <math.h>

#include "base/array.h"
#include "task/task.h"

const mr_array *mr_block_array(const mr_task *task)
{
    return task->block != NULL ? task->block->array : NULL;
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

#define CONVERTER(name, type, convert)                                                             \
    static void name(const void *data, size_t first, double *out, size_t count)                    \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            out[i] = convert(((const type *)data)[first + i]);                                     \
        }                                                                                          \
    }

CONVERTER(from_i8, int8_t, (double))
CONVERTER(from_i16, int16_t, (double))
CONVERTER(from_i32, int32_t, (double))
CONVERTER(from_i64, int64_t, (double))
CONVERTER(from_u8, uint8_t, (double))
CONVERTER(from_u16, uint16_t, (double))
CONVERTER(from_u32, uint32_t, (double))
CONVERTER(from_u64, uint64_t, (double))
CONVERTER(from_f16, uint16_t, from_half)
CONVERTER(from_f32, float, (double))
CONVERTER(from_f64, double, (double))

size_t mr_array_doubles(const mr_array *block, size_t first, double *out, size_t most)
{
    static void (*const CONVERTERS[])(const void *, size_t, double *, size_t) = {
        [MR_I8] = from_i8,   [MR_I16] = from_i16, [MR_I32] = from_i32, [MR_I64] = from_i64,
        [MR_U8] = from_u8,   [MR_U16] = from_u16, [MR_U32] = from_u32, [MR_U64] = from_u64,
        [MR_F16] = from_f16, [MR_F32] = from_f32, [MR_F64] = from_f64,
    };
    size_t count = first < block->count ? min_u64(most, block->count - first) : 0;
    CONVERTERS[block->element](block->data, first, out, count);
    for (size_t i = 0; block->missing != NULL && i < count; i++) {
        out[i] = block->missing[first + i] ? NAN : out[i];
    }
    return count;
}
