#include "stream/numbers.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_NUMBER = 400, /* the largest double, written out */
    SHOWN = 80
};

static bool copy_number(mr_bytes text, char copy[LONGEST_NUMBER])
{
    while (text.size > 0 && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t')) {
        text.size--;
    }
    if (text.size == 0 || text.size >= LONGEST_NUMBER || memchr(text.data, 0, text.size) != NULL) {
        return false;
    }
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    return true;
}

bool stream_parse_integer(mr_bytes text, int64_t *number)
{
    char copy[LONGEST_NUMBER];
    char *end = NULL;
    errno = 0;
    return copy_number(text, copy) && (*number = strtoll(copy, &end, 10), *end == '\0') &&
           errno == 0;
}

bool stream_parse_real(mr_bytes text, double *number)
{
    char copy[LONGEST_NUMBER];
    char *end = NULL;
    return copy_number(text, copy) && strpbrk(copy, "xX") == NULL &&
           (*number = strtod(copy, &end), *end == '\0');
}

void stream_sum_add(stream_sum *sum, double number)
{
    double high = sum->high + number;
    if (isfinite(high)) {
        double taken = high - sum->high;
        sum->low += (sum->high - (high - taken)) + (number - taken);
    }
    sum->high = high;
}

void stream_show_integer(__int128_t number, char out[NUMBER_ROOM])
{
    const int64_t unit = INT64_C(1000000000000000000);
    int64_t high = (int64_t)(number / unit);
    int64_t low = (int64_t)(number % unit);
    if (high == 0) {
        snprintf(out, NUMBER_ROOM, "%" PRId64, low);
    } else {
        snprintf(out, NUMBER_ROOM, "%" PRId64 "%018" PRId64, high, imaxabs(low));
    }
}

/* Leaves the number in `out` in exponent form. */
static int count_digits(double number, char out[NUMBER_ROOM])
{
    int digits = DBL_DIG;
    while (snprintf(out, NUMBER_ROOM, "%.*e", digits - 1, number) > 0 && digits < DBL_DECIMAL_DIG &&
           strtod(out, NULL) != number) {
        digits++;
    }
    return digits;
}

void stream_show_real(double number, char out[NUMBER_ROOM])
{
    int digits = count_digits(number, out);
    snprintf(out, NUMBER_ROOM, "%.*g", digits, number);
}

void stream_show_java_real(double number, char out[NUMBER_ROOM])
{
    if (!isfinite(number)) {
        snprintf(out, NUMBER_ROOM, "%s",
                 isnan(number) ? "NaN"
                 : number > 0  ? "Infinity"
                               : "-Infinity");
        return;
    }
    int digits = count_digits(number, out);
    char *end = strchr(out, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    bool is_plain = exponent >= -3 && exponent < 7;
    if (is_plain) {
        end = out + snprintf(out, NUMBER_ROOM, "%.*f", digits - 1 - exponent, number);
    }
    while (end[-1] == '0' && end[-2] != '.') {
        end--;
    }
    *end = '\0';
    if (!is_plain) {
        snprintf(end, (size_t)(out + NUMBER_ROOM - end), "E%d", exponent);
    }
}

int stream_shown_size(mr_bytes text)
{
    size_t size = 0;
    while (size < text.size && size < SHOWN &&
           ((uint8_t)text.data[size] >= ' ' || text.data[size] == '\t')) {
        size++;
    }
    return (int)size;
}

void stream_refuse_value(mr_task *task, const char *reducer, mr_bytes key, mr_bytes value,
                         const char *wanted)
{
    mr_refuse(task, "%s: the mapper printed the key '%.*s' with the value '%.*s', which is not %s",
              reducer, stream_shown_size(key), key.data, stream_shown_size(value),
              value.data != NULL ? value.data : "", wanted);
}
