/* --reduce sum, min, max and count. Whole numbers stay exact. */
#include <math.h>

#include "stream/keys.h"
#include "stream/numbers.h"
#include "stream/reducers.h"

/* A minimum or maximum is only one of the two parts. */
typedef struct total {
    __int128_t whole;
    stream_sum real;
    bool has_real;
} total;

/* Its size tells its form: a small integer, any integer, or both parts. */
static void emit_total(mr_task *task, mr_bytes key, const total *number)
{
    const stream_plan *plan = mr_state(task);
    int64_t small = (int64_t)number->whole;
    mr_bytes value =
        mr_bytes_of(number, number->has_real ? offsetof(total, has_real) : offsetof(total, real));
    bool is_small = !number->has_real && small == number->whole;
    plan->combine.emit(task, key, is_small ? mr_bytes_of(&small, sizeof small) : value);
}

static total decode(mr_bytes value)
{
    total number = {.has_real = value.size > sizeof number.whole};
    int64_t small;
    if (value.size == sizeof small) {
        memcpy(&small, value.data, sizeof small);
        number.whole = small;
    } else {
        memcpy(&number, value.data, value.size);
    }
    return number;
}

static bool has_point_or_exponent(mr_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '.' || text.data[i] > '9') {
            return true;
        }
    }
    return false;
}

static void take_pair(mr_task *task, mr_bytes key, mr_bytes value)
{
    const stream_plan *plan = mr_state(task);
    int64_t whole = 1;
    total number = {0};
    if (plan->builtin == BUILTIN_COUNT || stream_parse_integer(value, &whole)) {
        number.whole = whole;
    } else if (!stream_parse_real(value, &number.real.high) || isnan(number.real.high)) {
        stream_refuse_value(task, plan->reduce.text, key, value, "a number");
    } else if (!has_point_or_exponent(value)) {
        stream_refuse_value(task, plan->reduce.text, key, value, "within 64 bits");
    } else {
        number.has_real = true;
    }
    emit_total(task, key, &number);
}

static long double exactly(const total *number)
{
    return number->has_real ? (long double)number->real.high : (long double)number->whole;
}

static bool replaces(stream_builtin how, const total *fresh, const total *best)
{
    long double a = exactly(fresh);
    long double b = exactly(best);
    return a == b ? !fresh->has_real : (a < b) == (how == BUILTIN_MIN);
}

/* Also gives the key as the mapper printed it, in `room` if it came within a value. */
static total fold(mr_task *task, mr_bytes *key, mr_values *values, job_buffer *room)
{
    const stream_plan *plan = mr_state(task);
    total all = {0};
    bool is_first = true;
    for (mr_bytes value; mr_next_value(values, &value); is_first = false) {
        mr_bytes printed = *key;
        stream_keys_restore(plan, &printed, &value);
        if (is_first && printed.data != key->data &&
            job_buffer_reserve(task, room, printed.size) != NULL) {
            put_bytes(room->data, printed);
            *key = mr_bytes_of(room->data, printed.size);
        }
        total one = decode(value);
        if (plan->builtin == BUILTIN_MIN || plan->builtin == BUILTIN_MAX) {
            all = is_first || replaces(plan->builtin, &one, &all) ? one : all;
            continue;
        }
        all.whole += one.whole;
        if (one.has_real) {
            stream_sum_add(&all.real, one.real.high);
            all.real.low += one.real.low;
            all.has_real = true;
        }
    }
    return all;
}

static void combine(mr_task *task, mr_bytes key, mr_values *values)
{
    job_buffer room = {0};
    total all = fold(task, &key, values, &room);
    emit_total(task, key, &all);
    free(room.data);
}

static void reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    job_buffer room = {0};
    total all = fold(task, &key, values, &room);
    char text[NUMBER_ROOM];
    if (all.has_real) {
        double rounded = (double)all.whole;
        stream_sum_add(&all.real, rounded);
        stream_sum_add(&all.real, (double)(all.whole - (__int128_t)rounded));
        stream_show_real(all.real.high + all.real.low, text);
    } else {
        stream_show_integer(all.whole, text);
    }
    stream_emit_row(task, key, mr_string(text));
    free(room.data);
}

mr_row_fn *stream_set_up_arithmetic(mr_job *job)
{
    mr_job_set_combine(job, combine);
    mr_job_set_reduce(job, reduce);
    return take_pair;
}
