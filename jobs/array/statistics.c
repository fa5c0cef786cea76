#include "array/statistics.h"

#include <math.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Two doubles that every CPU adds at once. Comparing them gives masks, so nothing branches. */
typedef double double_pair __attribute__((vector_size(16)));
typedef int64_t mask_pair __attribute__((vector_size(16)));
__extension__ typedef __int128 wide_integer;

static inline double_pair both(double value)
{
    return (double_pair){value, value};
}

static inline double_pair zero_unless(mask_pair keep, double_pair pair)
{
    return (double_pair)((mask_pair)pair & keep);
}

static inline mask_pair is_present(double value)
{
    return (mask_pair)(both(value) >= both(-INFINITY));
}

/* Defines NAME's loops over states of TYPE, from NAME_add and NAME_merge. A run for one cell is
 * added up apart, which keeps it in registers and makes long sums more accurate. */
#define DEFINE_LOOPS(name, type, ...)                                                              \
    typedef type name##_state;                                                                     \
    static const name##_state name##_empty = {__VA_ARGS__};                                        \
    static void name##_add_each(void *states, const element_run *given)                            \
    {                                                                                              \
        const element_run run = *given;                                                            \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < run.count; i++)                             \
        {                                                                                          \
            name##_add((name##_state *)states + i, &run, i);                                       \
        }                                                                                          \
    }                                                                                              \
    static void name##_add_all(void *state, const element_run *run)                                \
    {                                                                                              \
        name##_state part = name##_empty;                                                          \
        for (size_t i = 0; i < run->count; i++) {                                                  \
            name##_add(&part, run, i);                                                             \
        }                                                                                          \
        name##_merge(state, &part);                                                                \
    }                                                                                              \
    static size_t name##_copy(const void *states, size_t count, char *packed)                      \
    {                                                                                              \
        memcpy(packed, states, count * sizeof(name##_state));                                      \
        return count * sizeof(name##_state);                                                       \
    }                                                                                              \
    static size_t name##_merge_each(void *states, const char *packed, size_t count)                \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            name##_state other;                                                                    \
            memcpy(&other, packed + i * sizeof other, sizeof other);                               \
            name##_merge((name##_state *)states + i, &other);                                      \
        }                                                                                          \
        return count * sizeof(name##_state);                                                       \
    }

#define DEFINE_STATISTIC(name, type, ...)                                                          \
    DEFINE_LOOPS(name, type, __VA_ARGS__)                                                          \
    static const statistic name = {sizeof(name##_state), &name##_empty, name##_add_each,           \
                                   name##_add_all,       name##_copy,   name##_merge_each}

/* The count, and the sum. */

static inline void total_add(double_pair *state, const element_run *run, size_t i)
{
    *state += zero_unless(is_present(run->values[i]), (double_pair){1, run->values[i]});
}

static inline void total_merge(double_pair *state, const double_pair *other)
{
    *state += *other;
}

DEFINE_LOOPS(total, double_pair, 0, 0)

#ifdef __x86_64__
/* Returns how many values it added, four at a time. */
__attribute__((target("avx2"))) static size_t total_add_avx2(double *states, const double *values,
                                                             size_t count)
{
    size_t done = 0;
    for (; done + 4 <= count; done += 4, states += 8) {
        /* In the order 0 2 1 3, since unpacking works within each half. */
        __m256d four = _mm256_permute4x64_pd(_mm256_loadu_pd(values + done), 0xD8);
        __m256d present = _mm256_cmp_pd(four, four, _CMP_ORD_Q);
        __m256d counts = _mm256_and_pd(present, _mm256_set1_pd(1));
        __m256d terms = _mm256_and_pd(present, four);
        _mm256_storeu_pd(states, _mm256_loadu_pd(states) + _mm256_unpacklo_pd(counts, terms));
        _mm256_storeu_pd(states + 4,
                         _mm256_loadu_pd(states + 4) + _mm256_unpackhi_pd(counts, terms));
    }
    return done;
}
#endif

static void total_add_run(void *states, const element_run *run)
{
    size_t done = 0;
#ifdef __x86_64__
    done = __builtin_cpu_supports("avx2") ? total_add_avx2(states, run->values, run->count) : 0;
#endif
    total_add_each((double_pair *)states + done,
                   &(element_run){.count = run->count - done, .values = run->values + done});
}

/* A split usually has few values for a cell. The first byte says whether each count takes a byte,
 * which nearly halves what is shuffled. */
static size_t total_pack(const void *states, size_t count, char *packed)
{
    const double_pair *totals = states;
    uint8_t *counts = (uint8_t *)packed + 1;
    for (size_t i = 0; i < count; i++) {
        double sum = totals[i][1];
        if (totals[i][0] > UINT8_MAX) {
            packed[0] = 0;
            return 1 + total_copy(states, count, packed + 1);
        }
        counts[i] = (uint8_t)totals[i][0];
        memcpy(counts + count + i * sizeof sum, &sum, sizeof sum);
    }
    packed[0] = 1;
    return 1 + count * (1 + sizeof(double));
}

static size_t total_merge_packed(void *states, const char *packed, size_t count)
{
    if (packed[0] == 0) {
        return 1 + total_merge_each(states, packed + 1, count);
    }
    const uint8_t *counts = (const uint8_t *)packed + 1;
    for (size_t i = 0; i < count; i++) {
        double sum;
        memcpy(&sum, counts + count + i * sizeof sum, sizeof sum);
        ((double_pair *)states)[i] += (double_pair){counts[i], sum};
    }
    return 1 + count * (1 + sizeof(double));
}

static const statistic total = {sizeof(total_state), &total_empty, total_add_run,
                                total_add_all,       total_pack,   total_merge_packed};

/* The sum of the weights, and the weighted sum. */

static inline void weighted_total_add(double_pair *state, const element_run *run, size_t i)
{
    double_pair terms = (double_pair){1, run->values[i]} * run->weights[i];
    *state += zero_unless(is_present(run->values[i]), terms);
}

static inline void weighted_total_merge(double_pair *state, const double_pair *other)
{
    *state += *other;
}

DEFINE_STATISTIC(weighted_total, double_pair, 0, 0);

/* Sums of differences from the first value, which lose nothing to a large mean. Unlike Welford's
 * method this needs no division, and allows any weights. */

typedef struct shifted_sums {
    double shift; /* NaN until there is a value */
    double weight;
    double sum;
    double squares;
} shifted_sums;

static inline void spread_add(shifted_sums *state, const element_run *run, size_t i)
{
    double value = run->values[i];
    double weight = run->weights != NULL ? run->weights[i] : 1;
    if (!isnan(value) && weight != 0) {
        state->shift = isnan(state->shift) ? value : state->shift;
        double difference = value - state->shift;
        state->weight += weight;
        state->sum += weight * difference;
        state->squares += weight * difference * difference;
    }
}

static inline void spread_merge(shifted_sums *state, const shifted_sums *other)
{
    if (isnan(state->shift)) {
        *state = *other;
    } else if (!isnan(other->shift)) {
        double gap = other->shift - state->shift;
        state->weight += other->weight;
        state->sum += other->sum + other->weight * gap;
        state->squares += other->squares + gap * (2 * other->sum + other->weight * gap);
    }
}

DEFINE_STATISTIC(spread, shifted_sums, .shift = NAN);

/* The least value, and the negative of the greatest. */

static inline void range_merge(double_pair *state, const double_pair *other)
{
    mask_pair is_less = (mask_pair)(*other < *state);
    *state = (double_pair)(((mask_pair)*other & is_less) | ((mask_pair)*state & ~is_less));
}

static inline void range_add(double_pair *state, const element_run *run, size_t i)
{
    range_merge(state, &(double_pair){run->values[i], -run->values[i]});
}

DEFINE_STATISTIC(range, double_pair, INFINITY, INFINITY);

/* Integers, which doubles would round. */

static inline wide_integer integer_at(const element_run *run, size_t i)
{
    switch (run->block != NULL ? run->block->element : MR_F64) {
    case MR_I64:
        return ((const int64_t *)run->block->data)[run->first + i];
    case MR_U64:
        return ((const uint64_t *)run->block->data)[run->first + i];
    default:
        return (int64_t)run->values[i];
    }
}

static inline void exact_sum_add(wide_integer *state, const element_run *run, size_t i)
{
    *state += isnan(run->values[i]) ? 0 : integer_at(run, i);
}

static inline void exact_sum_merge(wide_integer *state, const wide_integer *other)
{
    *state += *other;
}

DEFINE_STATISTIC(exact_sum, wide_integer, 0);

typedef struct integer_range {
    wide_integer least;
    wide_integer greatest;
} integer_range;

static inline void exact_range_merge(integer_range *state, const integer_range *other)
{
    state->least = other->least < state->least ? other->least : state->least;
    state->greatest = other->greatest > state->greatest ? other->greatest : state->greatest;
}

static inline void exact_range_add(integer_range *state, const element_run *run, size_t i)
{
    if (!isnan(run->values[i])) {
        exact_range_merge(state, &(integer_range){integer_at(run, i), integer_at(run, i)});
    }
}

DEFINE_STATISTIC(exact_range, integer_range, (wide_integer)1 << 64, -((wide_integer)1 << 64));

void statistic_clear(const statistic *kind, void *states, size_t count)
{
    size_t size = kind->size * count;
    memcpy(states, kind->empty, count > 0 ? kind->size : 0);
    for (size_t done = kind->size, step; done < size; done += step) {
        step = done < 4096 ? done : 4096;
        memcpy((char *)states + done, states, step < size - done ? step : size - done);
    }
}

/* From states to cells. */

static double deviation(shifted_sums state)
{
    double mean = state.sum / state.weight;
    double variance = state.squares / state.weight - mean * mean;
    return state.weight == 0 ? NAN : sqrt(variance < 0 ? 0 : variance);
}

/* What NetCDF takes for missing among integers that declare no fill value. */
static const int64_t FILL[] = {
    [MR_I8] = -INT8_MAX, [MR_I16] = -INT16_MAX, [MR_I32] = -INT32_MAX, [MR_I64] = 1 - INT64_MAX,
    [MR_U8] = UINT8_MAX, [MR_U16] = UINT16_MAX, [MR_U32] = UINT32_MAX, [MR_U64] = -2};

/* Defines NAME, which makes each cell from its `state`, and fails unless every state FITS. */
#define DEFINE_FINISH(name, source, cell_type, cell, fits)                                         \
    static bool name(mr_element element, const void *states, void *cells, size_t count)            \
    {                                                                                              \
        (void)element;                                                                             \
        bool ok = true;                                                                            \
        for (size_t i = 0; i < count; i++) {                                                       \
            source##_state state = ((const source##_state *)states)[i];                            \
            ((cell_type *)cells)[i] = (cell_type)(cell);                                           \
            ok = ok && (fits);                                                                     \
        }                                                                                          \
        return ok;                                                                                 \
    }

DEFINE_FINISH(finish_count, total, int64_t, state[0], true)
DEFINE_FINISH(finish_sum, total, double, state[1], true)
DEFINE_FINISH(finish_mean, total, double, state[0] != 0 ? state[1] / state[0] : NAN, true)
DEFINE_FINISH(finish_std, spread, double, deviation(state), true)
DEFINE_FINISH(finish_min, range, double, state[0] <= -state[1] ? state[0] : NAN, true)
DEFINE_FINISH(finish_max, range, double, state[0] <= -state[1] ? -state[1] : NAN, true)
DEFINE_FINISH(finish_signed_sum, exact_sum, int64_t, state, state == (int64_t)state)
DEFINE_FINISH(finish_unsigned_sum, exact_sum, uint64_t, state, state == (uint64_t)state)
DEFINE_FINISH(finish_exact_min, exact_range, int64_t,
              state.least <= state.greatest ? state.least : FILL[element], true)
DEFINE_FINISH(finish_exact_max, exact_range, int64_t,
              state.least <= state.greatest ? state.greatest : FILL[element], true)

static bool fits_in_float(mr_element element)
{
    return element == MR_I8 || element == MR_U8 || element == MR_I16 || element == MR_U16 ||
           element == MR_F16 || element == MR_F32;
}

bool cell_function_find(const char *name, const mr_variable *input, mr_element weights,
                        cell_function *found)
{
    mr_element element = input->unmasked;
    bool has_integers = element < MR_F16;
    bool is_unsigned = element >= MR_U8 && element <= MR_U64;
    /* xarray reads integers that may be masked as floats. */
    bool stays_integer = has_integers && !input->masked && element == input->element;
    mr_element real = fits_in_float(element) && !stays_integer ? MR_F32 : MR_F64;
    mr_element weighted = weights == 0 || fits_in_float(weights) ? real : MR_F64;
    const statistic *sums = weights != 0 ? &weighted_total : &total;
    bool is_min = strcmp(name, "min") == 0;

    if (strcmp(name, "count") == 0) {
        *found = (cell_function){&total, MR_I64, finish_count};
    } else if (strcmp(name, "mean") == 0) {
        *found = (cell_function){sums, weighted, finish_mean};
    } else if (strcmp(name, "std") == 0) {
        *found = (cell_function){&spread, weighted, finish_std};
    } else if (strcmp(name, "sum") == 0) {
        *found = !has_integers || weights != 0 ? (cell_function){sums, weighted, finish_sum}
                 : is_unsigned ? (cell_function){&exact_sum, MR_U64, finish_unsigned_sum}
                               : (cell_function){&exact_sum, MR_I64, finish_signed_sum};
    } else if (is_min || strcmp(name, "max") == 0) {
        *found = stays_integer ? (cell_function){&exact_range, element,
                                                 is_min ? finish_exact_min : finish_exact_max}
                               : (cell_function){&range, real, is_min ? finish_min : finish_max};
    } else {
        return false;
    }
    return true;
}
