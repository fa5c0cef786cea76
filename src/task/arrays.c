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

#define CONVERT(element, type, convert)                                                            \
    case element:                                                                                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            out[i] = convert(((const type *)data)[first + i]);                                     \
        }                                                                                          \
        break

size_t mr_array_doubles(const mr_array *block, size_t first, double *out, size_t most)
{
    const void *data = block->data;
    size_t count = first < block->count ? min_u64(most, block->count - first) : 0;
    switch (block->element) {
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
        return 0;
    }
    for (size_t i = 0; block->missing != NULL && i < count; i++) {
        out[i] = block->missing[first + i] ? NAN : out[i];
    }
    return count;
}
