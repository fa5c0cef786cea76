/* The loops that decode values. */
#include "input/array/cf_decode.h"

#include <math.h>

/* The loader picks among the clones, which happens too early for a sanitizer. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

#define MARK(type)                                                                                 \
    static void mark_##type(const cf_decoder *decoder, const void *stored, size_t count,           \
                            uint8_t *restrict missing)                                             \
    {                                                                                              \
        const type *values = stored;                                                               \
        const type least = (type)decoder->valid_min;                                               \
        const type most = (type)decoder->valid_max;                                                \
        for (size_t i = 0; decoder->has_valid_range && i < count; i++) {                           \
            missing[i] |= (values[i] < least) | (values[i] > most);                                \
        }                                                                                          \
        for (size_t which = 0; which < decoder->missing_count; which++) {                          \
            const type marker = (type)decoder->missing[which];                                     \
            for (size_t i = 0; i < count; i++) {                                                   \
                missing[i] |= values[i] == marker;                                                 \
            }                                                                                      \
        }                                                                                          \
    }

/* The usual case in one pass. The product is rounded before the sum, as in NumPy. Adding -0 changes
 * no number. */
#define UNPACK(type, real)                                                                         \
    VECTORISED static void type##_to_##real(const cf_decoder *decoder, const void *stored,         \
                                            const uint8_t *missing, size_t count,                  \
                                            void *restrict decoded)                                \
    {                                                                                              \
        const type *values = stored;                                                               \
        const real scale = (real)decoder->scale_factor;                                            \
        const real offset = (real)decoder->add_offset;                                             \
        if (missing != NULL) {                                                                     \
            for (size_t i = 0; i < count; i++) {                                                   \
                const real scaled = (real)values[i] * scale;                                       \
                ((real *)decoded)[i] = scaled + (missing[i] ? (real)NAN : offset);                 \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        const type least = (type)decoder->valid_min;                                               \
        const type most = (type)decoder->valid_max;                                                \
        const type first = (type)decoder->missing[0];                                              \
        const type second = (type)decoder->missing[decoder->missing_count > 1];                    \
        const real marked = decoder->missing_count > 0 ? (real)NAN : offset;                       \
        /* Comparing after an exact conversion spares widening the masks. */                       \
        if (sizeof(type) < sizeof(real) && !decoder->has_valid_range) {                            \
            const real one = (real)decoder->missing[0];                                            \
            const real other = (real)decoder->missing[decoder->missing_count > 1];                 \
            for (size_t i = 0; i < count; i++) {                                                   \
                const real value = (real)values[i];                                                \
                const bool is_marked = (value == one) | (value == other);                          \
                ((real *)decoded)[i] = value * scale + (is_marked ? marked : offset);              \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            const real scaled = (real)values[i] * scale;                                           \
            const real usual = ((values[i] == first) | (values[i] == second)) ? marked : offset;   \
            const bool is_outside = (values[i] < least) | (values[i] > most);                      \
            ((real *)decoded)[i] = scaled + (is_outside ? (real)NAN : usual);                      \
        }                                                                                          \
    }

#define DEFINE_LOOPS(element, type) MARK(type) UNPACK(type, float) UNPACK(type, double)
#define LIST_LOOPS(element, type) [element] = {mark_##type, type##_to_float, type##_to_double},
/* clang-format off */
#define FOR_EACH_TYPE(apply)                                                                       \
    apply(MR_I8, int8_t) apply(MR_I16, int16_t) apply(MR_I32, int32_t) apply(MR_I64, int64_t)      \
    apply(MR_U8, uint8_t) apply(MR_U16, uint16_t) apply(MR_U32, uint32_t) apply(MR_U64, uint64_t)  \
    apply(MR_F32, float) apply(MR_F64, double)
/* clang-format on */

FOR_EACH_TYPE(DEFINE_LOOPS)

typedef void unpack_fn(const cf_decoder *, const void *, const uint8_t *, size_t, void *);

static const struct {
    void (*mark)(const cf_decoder *, const void *, size_t, uint8_t *);
    unpack_fn *to_float;
    unpack_fn *to_double;
} LOOPS[] = {FOR_EACH_TYPE(LIST_LOOPS)};

void cf_mark_missing(const cf_decoder *decoder, const void *stored, size_t count, uint8_t *missing)
{
    LOOPS[decoder->stored].mark(decoder, stored, count, missing);
}

VECTORISED static bool has_float(const float *values, size_t count, float first, float second)
{
    enum {
        STRETCH = 512
    };
    int found = 0;
    for (size_t start = 0; start < count && found == 0; start += STRETCH) {
        size_t end = count - start < STRETCH ? count : start + STRETCH;
        for (size_t i = start; i < end; i++) {
            found |= (values[i] == first) | (values[i] == second);
        }
    }
    return found != 0;
}

const void *cf_unpack(const cf_decoder *decoder, const void *stored, const uint8_t *missing,
                      size_t count, void *decoded)
{
    if (decoder->stored == MR_F32 && missing == NULL && !decoder->is_packed &&
        !decoder->has_valid_range &&
        !has_float(stored, count, (float)decoder->missing[0],
                   (float)decoder->missing[decoder->missing_count > 1])) {
        return stored;
    }
    unpack_fn *unpack = decoder->decoded == MR_F32 ? LOOPS[decoder->stored].to_float
                                                   : LOOPS[decoder->stored].to_double;
    unpack(decoder, stored, missing, count, decoded);
    return decoded;
}
