/* Hadoop's Aggregate package: a key TYPE:ID says how its values are reduced.
 *
 * The engine's key is that key, a NUL, and for the two types that count distinct values, the value.
 * So the sort brings equal values together, and none is held in memory. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "stream/keys.h"
#include "stream/numbers.h"
#include "stream/reducers.h"

#define NAME "aggregate"

typedef enum aggregator {
    LONG_SUM,
    LONG_MAXIMUM,
    LONG_MINIMUM,
    DOUBLE_SUM,
    STRING_MAXIMUM,
    STRING_MINIMUM,
    UNIQUE_COUNT,
    HISTOGRAM,
    AGGREGATORS
} aggregator;

static const char *const PREFIXES[AGGREGATORS] = {
    "LongValueSum:",   "LongValueMax:",   "LongValueMin:",   "DoubleValueSum:",
    "StringValueMax:", "StringValueMin:", "UniqValueCount:", "ValueHistogram:"};

/* What is shuffled for every type but the strings. */
typedef union partial {
    __int128_t whole;
    stream_sum real;
} partial;

static aggregator aggregator_of(mr_bytes key)
{
    aggregator type = 0;
    while (type < AGGREGATORS &&
           (key.size < strlen(PREFIXES[type]) ||
            strncasecmp(key.data, PREFIXES[type], strlen(PREFIXES[type])) != 0)) {
        type++;
    }
    return type;
}

static bool takes_strings(aggregator type)
{
    return type == STRING_MAXIMUM || type == STRING_MINIMUM;
}

static mr_bytes printed_key(void *state, mr_bytes key)
{
    (void)state;
    return mr_bytes_of(key.data, strnlen(key.data, key.size));
}

static uint32_t partition(void *state, mr_bytes key, uint32_t partitions)
{
    return stream_partition(state, printed_key(state, key), partitions);
}

static void take_pair(mr_task *task, mr_bytes key, mr_bytes value)
{
    aggregator type = aggregator_of(key);
    if (type == AGGREGATORS || printed_key(NULL, key).size < key.size) {
        mr_refuse(task,
                  NAME ": the mapper printed the key '%.*s', which is not TYPE:NAME with a type of"
                       " LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax,"
                       " StringValueMin, UniqValueCount or ValueHistogram",
                  stream_shown_size(key), key.data);
        return;
    }
    value = value.data != NULL ? value : mr_string("");
    mr_bytes item = type >= UNIQUE_COUNT ? value : mr_string("");
    mr_bytes digits = type < DOUBLE_SUM ? value : mr_string("1");
    const char *tab = type == HISTOGRAM ? memrchr(value.data, '\t', value.size) : NULL;
    if (tab != NULL) {
        item.size = (size_t)(tab - value.data);
        digits = mr_bytes_of(tab + 1, value.size - item.size - 1);
    }
    int64_t whole = 0;
    if (!stream_parse_integer(digits, &whole)) {
        stream_refuse_value(task, NAME, key, digits, "a 64-bit integer");
    }
    partial number = {.whole = type == DOUBLE_SUM ? 0 : whole};
    if (type == DOUBLE_SUM && !stream_parse_real(value, &number.real.high)) {
        stream_refuse_value(task, NAME, key, value, "a number");
    }
    pair_space space;
    if (pair_space_take(task, &space, key.size + 1 + item.size) != NULL) {
        char *end = put_bytes(put_bytes(put_bytes(space.data, key), mr_bytes_of("", 1)), item);
        mr_emit(task, mr_bytes_of(space.data, (size_t)(end - space.data)),
                takes_strings(type) ? value : mr_bytes_of(&number, sizeof number));
        pair_space_release(&space);
    }
}

/* Empty on failure. */
static mr_bytes copy_to(mr_task *task, job_buffer *room, mr_bytes bytes)
{
    if (job_buffer_reserve(task, room, bytes.size) == NULL) {
        return mr_string("");
    }
    put_bytes(room->data, bytes);
    return mr_bytes_of(room->data, bytes.size);
}

static mr_bytes fold_strings(mr_task *task, aggregator type, mr_values *values, job_buffer *room)
{
    mr_bytes best = mr_no_value();
    for (mr_bytes value; mr_next_value(values, &value);) {
        if (best.data == NULL || (mr_compare(value, best) > 0) == (type == STRING_MAXIMUM)) {
            best = copy_to(task, room, value);
        }
    }
    return best;
}

static partial decode(mr_bytes value)
{
    partial number;
    memcpy(&number, value.data, sizeof number);
    return number;
}

static partial fold_numbers(aggregator type, mr_values *values)
{
    partial all = {.whole = type == LONG_MAXIMUM   ? INT64_MIN
                            : type == LONG_MINIMUM ? INT64_MAX
                                                   : 0};
    for (mr_bytes value; mr_next_value(values, &value);) {
        partial one = decode(value);
        if (type == DOUBLE_SUM) {
            stream_sum_add(&all.real, one.real.high);
            all.real.low += one.real.low;
        } else if (type == LONG_MAXIMUM || type == LONG_MINIMUM) {
            all = (one.whole > all.whole) == (type == LONG_MAXIMUM) ? one : all;
        } else {
            all.whole += one.whole;
        }
    }
    return all;
}

static void combine(mr_task *task, mr_bytes key, mr_values *values)
{
    aggregator type = aggregator_of(key);
    if (takes_strings(type)) {
        job_buffer room = {0};
        mr_emit(task, key, fold_strings(task, type, values, &room));
        free(room.data);
    } else {
        partial all = fold_numbers(type, values);
        mr_emit(task, key, mr_bytes_of(&all, sizeof all));
    }
}

/* Returns how many values are distinct. If `counts` is not NULL, it gets an int64_t for each. */
static size_t count_distinct(mr_task *task, mr_values *values, job_buffer *counts)
{
    job_buffer room = {0};
    mr_bytes latest = mr_string("");
    size_t distinct = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        bool is_new = distinct == 0 || !mr_equal(latest, mr_value_key(values));
        if (is_new) {
            latest = copy_to(task, &room, mr_value_key(values));
            distinct++;
        }
        if (counts == NULL) {
            continue;
        }
        if (distinct * sizeof(int64_t) > mr_size_limit(task)) {
            mr_refuse(task, NAME ": a ValueHistogram of over %zu values needs more --memory",
                      distinct - 1);
        }
        if (mr_should_stop(task) || !job_buffer_reserve(task, counts, distinct * sizeof(int64_t))) {
            break;
        }
        int64_t *count = (int64_t *)(void *)counts->data + distinct - 1;
        if (__builtin_add_overflow(is_new ? 0 : *count, decode(value).whole, count)) {
            mr_refuse(task, NAME ": a count of a ValueHistogram does not fit in 64 bits");
        }
    }
    free(room.data);
    return distinct;
}

static int compare_counts(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The number of counts, and their least, median, greatest, mean and standard deviation. */
static void describe_counts(int64_t *counts, size_t size, char *out, size_t capacity)
{
    qsort(counts, size, sizeof *counts, compare_counts);
    __int128_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum += counts[i];
    }
    double mean = (double)sum / (double)size;
    double squares = 0;
    for (size_t i = 0; i < size; i++) {
        squares += ((double)counts[i] - mean) * ((double)counts[i] - mean);
    }
    char shown[2][NUMBER_ROOM];
    stream_show_java_real(mean, shown[0]);
    stream_show_java_real(sqrt(squares / (double)size), shown[1]);
    snprintf(out, capacity, "%zu\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%s", size, counts[0],
             counts[size / 2], counts[size - 1], shown[0], shown[1]);
}

static void reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    aggregator type = aggregator_of(key);
    job_buffer room = {0};
    char text[6 * NUMBER_ROOM] = "";
    mr_bytes best = mr_no_value();
    if (takes_strings(type)) {
        best = fold_strings(task, type, values, &room);
    } else if (type == UNIQUE_COUNT) {
        stream_show_integer(count_distinct(task, values, NULL), text);
    } else if (type == HISTOGRAM) {
        size_t distinct = count_distinct(task, values, &room);
        if (room.data != NULL && !mr_should_stop(task)) {
            describe_counts((int64_t *)(void *)room.data, distinct, text, sizeof text);
        }
    } else if (type == DOUBLE_SUM) {
        stream_sum sum = fold_numbers(type, values).real;
        stream_show_java_real(sum.high + sum.low, text);
    } else {
        stream_show_integer(fold_numbers(type, values).whole, text);
    }
    key = printed_key(NULL, key);
    size_t prefix = (size_t)((const char *)memchr(key.data, ':', key.size) + 1 - key.data);
    stream_emit_row(task, mr_bytes_of(key.data + prefix, key.size - prefix),
                    best.data != NULL ? best : mr_string(text));
    free(room.data);
}

mr_row_fn *stream_set_up_aggregate(mr_job *job)
{
    mr_job_set_partitioner(job, partition);
    mr_job_set_grouping(job, printed_key);
    mr_job_set_combine(job, combine);
    mr_job_set_reduce(job, reduce);
    mr_job_keep_part_order(job);
    return take_pair;
}
