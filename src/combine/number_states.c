/* The aggregates of numbers: counts, sums and means, variances, minima and maxima. */
#include "combine/elementwise.h"

/* Reading passes on a NULL, which stands for malformed bytes. */

static inline char *put_double(char *out, double number)
{
    memcpy(out, &number, sizeof number);
    return out + sizeof number;
}

static inline const char *get_double(const char *in, const char *end, double *number)
{
    if (in == NULL || (size_t)(end - in) < sizeof *number) {
        return NULL;
    }
    memcpy(number, in, sizeof *number);
    return in + sizeof *number;
}

/* Its size, which is never 0, and then its low bytes. */
static inline char *put_integer(char *out, uint64_t number)
{
    size_t size = aggregate_pack((aggregator){MR_SUM, MR_INT64}, &number).size;
    out[0] = (char)size;
    memcpy(out + 1, &number, sizeof number);
    return out + 1 + size;
}

static inline const char *get_integer(const char *in, const char *end, uint64_t *number)
{
    if (in == NULL || in == end || (uint8_t)*in >= end - in) {
        return NULL;
    }
    mr_bytes packed = mr_bytes_of(in + 1, (uint8_t)*in);
    *number = aggregate_unpack(packed);
    return packed.data + packed.size;
}

/* Counts. */

static inline void add_one(number_use use, void *state, uint64_t number)
{
    (void)use, (void)number;
    ++*(uint64_t *)state;
}

static inline char *pack_count(const void *state, char *out)
{
    return varint_write(out, *(const uint64_t *)state);
}

static inline const char *merge_count(void *state, const char *in, const char *end)
{
    uint64_t count = 0;
    in = varint_read(in, end, &count);
    *(uint64_t *)state += count;
    return in;
}

static inline finished finish_count(number_use use, const void *state, uint64_t *number)
{
    (void)use;
    *number = *(const uint64_t *)state;
    return FINISHED_VALUE;
}

DEFINE_ELEMENTWISE(count_numbers, uint64_t, add_one, pack_count, merge_count, finish_count);

static void count_rows_update(const aggregate_column *self, const state_update *rows)
{
    const state_update in = *rows;
    const size_t offset = self->offset;
    for (size_t i = 0; i < in.count; i++) {
        *(uint64_t *)(void *)(in.states[i] + offset) += !mr_is_null(&in.column, in.first + i);
    }
}

const state_operations count_rows = {sizeof(uint64_t),    VARINT_MAX_SIZE,    false,
                                     count_rows_update,   count_numbers_pack, count_numbers_merge,
                                     count_numbers_finish};

/* Sums and means of integers, in 128 bits. Packed, twice the count comes first, plus one if the
 * total needs its high half. */

typedef struct integer_total {
    uint64_t count;
    uint64_t low;
    uint64_t high;
} integer_total;

static inline uint64_t sign_of(uint64_t number)
{
    return 0 - (number >> 63);
}

static inline void add_integer_total(integer_total *total, integer_total more)
{
    total->count += more.count;
    total->high += more.high + __builtin_add_overflow(total->low, more.low, &total->low);
}

static inline void add_integer(number_use use, void *state, uint64_t number)
{
    (void)use;
    add_integer_total(state, (integer_total){1, number, sign_of(number)});
}

static inline char *pack_integer_total(const void *state, char *out)
{
    const integer_total *total = state;
    bool is_wide = total->high != sign_of(total->low);
    out = varint_write(out, 2 * total->count + is_wide);
    out = total->count > 0 ? put_integer(out, total->low) : out;
    return is_wide ? put_integer(out, total->high) : out;
}

static inline const char *merge_integer_total(void *state, const char *in, const char *end)
{
    uint64_t mark = 0;
    integer_total more = {0};
    in = varint_read(in, end, &mark);
    more.count = mark / 2;
    in = mark > 0 ? get_integer(in, end, &more.low) : in;
    more.high = sign_of(more.low);
    in = mark % 2 != 0 ? get_integer(in, end, &more.high) : in;
    add_integer_total(state, more);
    return in;
}

static inline finished finish_integer_total(number_use use, const void *state, uint64_t *number)
{
    const integer_total *total = state;
    if (total->count == 0) {
        return FINISHED_NULL;
    }
    if (use.function == MR_MEAN) {
        long double sum = (long double)(int64_t)total->high * 0x1p64L + (long double)total->low;
        long double mean = sum * (use.type == MR_DATE ? 86400e6L : 1) / (long double)total->count;
        *number = use.type == MR_DATE || use.type == MR_TIMESTAMP ? (uint64_t)llroundl(mean)
                                                                  : double_to_bits((double)mean);
        return FINISHED_VALUE;
    }
    *number = total->low;
    return total->high == sign_of(total->low) ? FINISHED_VALUE : FINISHED_OVERFLOW;
}

DEFINE_ELEMENTWISE(integer_sum, integer_total, add_integer, pack_integer_total, merge_integer_total,
                   finish_integer_total);

/* Sums and means of doubles. Knuth's two-sum gives what each addition loses to rounding, and that
 * is summed apart. Packed, twice the count comes first, plus one if anything was lost. */

typedef struct double_total {
    uint64_t count;
    double sum;
    double lost;
} double_total;

static inline void add_compensated(double_total *total, double number)
{
    double sum = total->sum + number;
    double added = sum - total->sum;
    total->lost += (total->sum - (sum - added)) + (number - added);
    total->sum = sum;
}

static inline void add_double(number_use use, void *state, uint64_t number)
{
    (void)use;
    double_total *total = state;
    total->count++;
    add_compensated(total, bits_to_double(number));
}

static inline char *pack_double_total(const void *state, char *out)
{
    const double_total *total = state;
    bool has_lost = total->lost != 0;
    out = varint_write(out, 2 * total->count + has_lost);
    out = total->count > 0 ? put_double(out, total->sum) : out;
    return has_lost ? put_double(out, total->lost) : out;
}

static inline const char *merge_double_total(void *state, const char *in, const char *end)
{
    double_total *total = state;
    uint64_t mark = 0;
    double sum = 0;
    double lost = 0;
    in = varint_read(in, end, &mark);
    in = mark > 0 ? get_double(in, end, &sum) : in;
    in = mark % 2 != 0 ? get_double(in, end, &lost) : in;
    total->count += mark / 2;
    total->lost += lost;
    add_compensated(total, sum);
    return in;
}

static inline finished finish_double_total(number_use use, const void *state, uint64_t *number)
{
    const double_total *total = state;
    if (total->count == 0) {
        return FINISHED_NULL;
    }
    /* Beside an infinity, what was lost is NaN. */
    double sum = isfinite(total->sum) ? total->sum + total->lost : total->sum;
    sum = isnan(sum) ? NAN : sum;
    *number = double_to_bits(use.function == MR_MEAN ? sum / (double)total->count : sum);
    return FINISHED_VALUE;
}

DEFINE_ELEMENTWISE(double_sum, double_total, add_double, pack_double_total, merge_double_total,
                   finish_double_total);

/* Variances, by Welford's update and Chan's merge. They work on distances from the first value, so
 * that numbers far from zero lose no digits. */

typedef struct moments {
    uint64_t count;
    double origin;
    double mean;    /* of the distances */
    double squares; /* the sum of the squared differences from the mean */
} moments;

static inline void add_moment(number_use use, void *state, uint64_t bits)
{
    moments *all = state;
    double number = use.type == MR_DOUBLE ? bits_to_double(bits) : (double)(int64_t)bits;
    all->origin = all->count++ == 0 ? number : all->origin;
    double distance = number - all->origin;
    double step = distance - all->mean;
    all->mean += step / (double)(int64_t)all->count;
    all->squares += step * (distance - all->mean);
}

static inline char *pack_moments(const void *state, char *out)
{
    const moments *all = state;
    out = varint_write(out, all->count);
    out = all->count > 0 ? put_double(out, all->origin) : out;
    return all->count > 1 ? put_double(put_double(out, all->mean), all->squares) : out;
}

static inline const char *merge_moments(void *state, const char *in, const char *end)
{
    moments *all = state;
    moments more = {0};
    in = varint_read(in, end, &more.count);
    in = more.count > 0 ? get_double(in, end, &more.origin) : in;
    in = more.count > 1 ? get_double(get_double(in, end, &more.mean), end, &more.squares) : in;
    if (all->count == 0) {
        *all = more;
    } else if (more.count > 0) {
        double step = (more.origin - all->origin) + (more.mean - all->mean);
        double share = (double)more.count / (double)(all->count + more.count);
        all->squares += more.squares + step * step * share * (double)all->count;
        all->mean += step * share;
        all->count += more.count;
    }
    return in;
}

static inline finished finish_moments(number_use use, const void *state, uint64_t *number)
{
    const moments *all = state;
    uint64_t used = use.function == MR_VARIANCE || use.function == MR_STDDEV;
    if (all->count <= used) {
        return FINISHED_NULL;
    }
    double result = all->squares / (double)(all->count - used);
    if (!isfinite(all->origin + all->mean)) {
        result = NAN;
    } else if (use.function == MR_STDDEV || use.function == MR_POPULATION_STDDEV) {
        result = sqrt(result);
    }
    *number = double_to_bits(result);
    return FINISHED_VALUE;
}

DEFINE_ELEMENTWISE(variance, moments, add_moment, pack_moments, merge_moments, finish_moments);

/* Minima and maxima. Each number becomes an integer that is larger the better the number is. */

typedef struct extreme {
    int64_t best;
    bool is_set;
} extreme;

/* Its own inverse. It puts -0 below 0, so that the order of the rows does not matter. */
static inline uint64_t order_as_integer(number_use use, uint64_t number)
{
    return use.type == MR_DOUBLE ? number ^ sign_of(number) >> 1 : number;
}

static inline uint64_t flip_for_minimum(number_use use, uint64_t number)
{
    return use.function == MR_MIN ? ~number : number;
}

static inline void offer_rank(extreme *state, int64_t rank)
{
    state->best = !state->is_set || rank > state->best ? rank : state->best;
    state->is_set = true;
}

static inline void add_extreme(number_use use, void *state, uint64_t number)
{
    number = use.type == MR_DOUBLE && isnan(bits_to_double(number)) ? double_to_bits(NAN) : number;
    offer_rank(state, (int64_t)flip_for_minimum(use, order_as_integer(use, number)));
}

static inline char *pack_extreme(const void *from, char *out)
{
    const extreme *state = from;
    return state->is_set ? put_integer(out, (uint64_t)state->best) : varint_write(out, 0);
}

static inline const char *merge_extreme(void *state, const char *in, const char *end)
{
    uint64_t rank = 0;
    const char *next = get_integer(in, end, &rank);
    if (next != NULL && *in != 0) {
        offer_rank(state, (int64_t)rank);
    }
    return next;
}

static inline finished finish_extreme(number_use use, const void *from, uint64_t *number)
{
    const extreme *state = from;
    if (!state->is_set) {
        return FINISHED_NULL;
    }
    *number = order_as_integer(use, flip_for_minimum(use, (uint64_t)state->best));
    return FINISHED_VALUE;
}

DEFINE_ELEMENTWISE(extreme_number, extreme, add_extreme, pack_extreme, merge_extreme,
                   finish_extreme);
