#include "parquet/server/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/batch.h"
#include "record/columns.h"

enum {
    DECIMAL_MOST_BYTES = 32,
    DECIMAL_MOST_SCALE = 76,
    JULIAN_DAY_OF_1970 = 2440588
};

static const int64_t MICROSECONDS_PER_DAY = INT64_C(86400000000);
static const char OUT_OF_RANGE[] = "has a time that is out of range";

static bool is_integer(const stored_column *column)
{
    return column->logical == LOGICAL_SIGNED || column->logical == LOGICAL_UNSIGNED;
}

static mr_type own_type(const stored_column *column)
{
    static const mr_type TYPES[] = {
        [LOGICAL_OTHER] = MR_NONE,     [LOGICAL_NULL] = MR_TEXT,
        [LOGICAL_BOOL] = MR_BOOL,      [LOGICAL_SIGNED] = MR_INT64,
        [LOGICAL_UNSIGNED] = MR_INT64, [LOGICAL_REAL] = MR_DOUBLE,
        [LOGICAL_DATE] = MR_DATE,      [LOGICAL_TIMESTAMP] = MR_TIMESTAMP,
        [LOGICAL_TEXT] = MR_TEXT,      [LOGICAL_BYTES] = MR_BYTES,
        [LOGICAL_UUID] = MR_TEXT};
    if (is_integer(column) && column->scale != 0) {
        return column->scale > 0 && column->scale <= DECIMAL_MOST_SCALE ? MR_DOUBLE : MR_NONE;
    }
    return TYPES[column->logical];
}

static bool is_number(mr_type type)
{
    return type == MR_INT64 || type == MR_DOUBLE;
}

bool convert_own_field(const stored_column *column, mr_field *field)
{
    *field = (mr_field){column->name, own_type(column), column->length, true, false, column->utc};
    return field->type != MR_NONE &&
           (!column->is_list || (column->length > 0 && is_number(field->type)));
}

static bool can_convert(const stored_column *column, const mr_field *field)
{
    mr_type own = own_type(column);
    if (column->logical == LOGICAL_NULL && !column->is_list) {
        return true;
    }
    if (own == MR_NONE || column->is_list != (field->length > 0)) {
        return false;
    }
    switch (field->type) {
    case MR_INT64:
        return own == MR_INT64 || (own == MR_TIMESTAMP && column->physical == PHYSICAL_INT64);
    case MR_DOUBLE:
        return is_number(own);
    case MR_TIMESTAMP:
        return own == MR_TIMESTAMP || own == MR_DATE;
    case MR_TEXT:
    case MR_BYTES:
        return own == MR_TEXT || own == MR_BYTES || is_integer(column);
    default:
        return own == field->type || (own == MR_BYTES && column->physical == PHYSICAL_FIXED &&
                                      column->width == field->type);
    }
}

bool convert_check(const stored_column *column, const mr_field *field, failure *why)
{
    if (can_convert(column, field)) {
        return true;
    }
    mr_field own;
    if (convert_own_field(column, &own) || field->length > 0) {
        return refuse(why, "column \"%s\" is %s, which cannot be read as %s", column->name,
                      column->type_name, field_type_show(field).text);
    }
    if (column->is_list && is_number(own.type)) {
        return refuse(why,
                      "column \"%s\" is %s, which has no fixed length: leave it out, or give the "
                      "length with --types '%s=%s[N]'",
                      column->name, column->type_name, column->name,
                      own.type == MR_INT64 ? "int64" : "double");
    }
    return refuse(why, "column \"%s\" is %s, a type that Millrace does not have: leave it out",
                  column->name, column->type_name);
}

static mr_bytes bytes_at(const stored_column *column, const void *values, size_t at)
{
    if (column->physical == PHYSICAL_FIXED) {
        return mr_bytes_of(((const char *const *)values)[at], (size_t)column->width);
    }
    const stored_bytes *value = (const stored_bytes *)values + at;
    return mr_bytes_of(value->size > 0 ? value->data : "", value->size);
}

/* An integer, or a decimal without its point. False if it does not fit. */
static inline bool integer_at(const stored_column *column, const void *values, size_t at,
                              int64_t *number)
{
    bool is_signed = column->logical != LOGICAL_UNSIGNED;
    if (column->physical == PHYSICAL_INT32) {
        int32_t narrow = ((const int32_t *)values)[at];
        *number = is_signed ? narrow : (int64_t)(uint32_t)narrow;
        return true;
    }
    if (column->physical == PHYSICAL_INT64) {
        *number = ((const int64_t *)values)[at];
        return is_signed || *number >= 0;
    }
    mr_bytes bytes = bytes_at(column, values, at);
    *number = bytes.size > 0 && (int8_t)bytes.data[0] < 0 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (__builtin_mul_overflow(*number, 256, number)) {
            return false;
        }
        *number += (uint8_t)bytes.data[i];
    }
    return true;
}

/* The same of any size, as a sign and a magnitude whose highest byte is first. */
static bool magnitude_at(const stored_column *column, const void *values, size_t at,
                         uint8_t magnitude[DECIMAL_MOST_BYTES], bool *negative)
{
    uint8_t word[1 + sizeof(int64_t)];
    mr_bytes bytes = mr_bytes_of(word, sizeof word);
    if (column->physical == PHYSICAL_INT32 || column->physical == PHYSICAL_INT64) {
        int64_t number;
        word[0] = integer_at(column, values, at, &number) && number < 0 ? 0xff : 0;
        for (size_t i = 1; i < sizeof word; i++) {
            word[i] = (uint8_t)((uint64_t)number >> (64 - 8 * i));
        }
    } else if ((bytes = bytes_at(column, values, at)).size > DECIMAL_MOST_BYTES) {
        return false;
    }
    *negative = bytes.size > 0 && (int8_t)bytes.data[0] < 0;
    unsigned carry = *negative;
    memset(magnitude, 0, DECIMAL_MOST_BYTES);
    for (size_t i = 1; i <= bytes.size; i++) {
        carry += (uint8_t)bytes.data[bytes.size - i] ^ (*negative ? 0xffU : 0);
        magnitude[DECIMAL_MOST_BYTES - i] = (uint8_t)carry;
        carry >>= 8;
    }
    return true;
}

/* Terminated with NUL. No value if it is longer than any decimal may be. */
static mr_bytes digits_at(const stored_column *column, const void *values, size_t at,
                          char room[CONVERT_ROOM])
{
    uint8_t magnitude[DECIMAL_MOST_BYTES];
    bool negative;
    if (!magnitude_at(column, values, at, magnitude, &negative)) {
        return mr_no_value();
    }
    char *start = room + CONVERT_ROOM - 1;
    *start = '\0';
    size_t top = 0;
    for (int place = 0; top < DECIMAL_MOST_BYTES || place <= column->scale; place++) {
        unsigned rest = 0;
        for (size_t i = top; i < DECIMAL_MOST_BYTES; i++) {
            rest = rest << 8 | magnitude[i];
            magnitude[i] = (uint8_t)(rest / 10);
            rest %= 10;
        }
        while (top < DECIMAL_MOST_BYTES && magnitude[top] == 0) {
            top++;
        }
        if (place > 0 && place == column->scale) {
            *--start = '.';
        }
        *--start = (char)('0' + rest);
    }
    if (negative) {
        *--start = '-';
    }
    return mr_string(start);
}

static double half_to_double(mr_bytes half)
{
    unsigned bits = (uint8_t)half.data[0] | (unsigned)(uint8_t)half.data[1] << 8;
    int exponent = (int)(bits >> 10 & 31);
    unsigned fraction = bits & 1023;
    double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
}

static const char *to_double(const stored_column *column, const void *values, size_t at,
                             double *out)
{
    static const double POWERS[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const int64_t exact = INT64_C(1) << 53;
    int64_t number;
    if (column->logical == LOGICAL_REAL) {
        *out = column->physical == PHYSICAL_FLOAT ? ((const float *)values)[at]
                                                  : half_to_double(bytes_at(column, values, at));
    } else if (integer_at(column, values, at, &number) && number > -exact && number < exact &&
               column->scale <= 22) {
        *out = (double)number / POWERS[column->scale]; /* of two exact numbers, so the nearest */
    } else {
        char room[CONVERT_ROOM];
        mr_bytes digits = digits_at(column, values, at, room);
        if (digits.data == NULL) {
            return "has a decimal that is too long";
        }
        *out = strtod(digits.data, NULL);
    }
    return NULL;
}

static const char *to_timestamp(const stored_column *column, const void *values, size_t at,
                                int64_t *out)
{
    int64_t days = 0;
    int64_t time = 0;
    if (column->logical == LOGICAL_DATE) {
        days = ((const int32_t *)values)[at];
    } else if (column->physical == PHYSICAL_INT96) {
        const int32_t *words = (const int32_t *)values + 3 * at;
        memcpy(&time, words, sizeof time);
        days = (int64_t)words[2] - JULIAN_DAY_OF_1970;
    } else {
        time = ((const int64_t *)values)[at];
    }
    if (column->scale == 3) {
        return __builtin_mul_overflow(time, 1000, out) ? OUT_OF_RANGE : NULL;
    }
    if (time % 1000 != 0) {
        return column->physical == PHYSICAL_INT96
                   ? "has nanoseconds, and a timestamp holds only microseconds"
                   : "has nanoseconds, and a timestamp holds only microseconds; --types can read "
                     "the column as int64";
    }
    return __builtin_mul_overflow(days, MICROSECONDS_PER_DAY, out) ||
                   __builtin_add_overflow(*out, time / 1000, out)
               ? OUT_OF_RANGE
               : NULL;
}

static bool is_stored_as(const stored_column *column, mr_type type)
{
    switch (column->physical) {
    case PHYSICAL_INT32:
        return type == MR_DATE;
    case PHYSICAL_INT64:
        return type == MR_INT64 ? column->logical != LOGICAL_UNSIGNED
                                : type == MR_TIMESTAMP && column->scale == 6;
    default:
        return column->physical == PHYSICAL_BOOL || column->physical == PHYSICAL_DOUBLE;
    }
}

size_t convert_fixed(const stored_column *column, mr_type type, const void *values, size_t first,
                     size_t count, void *out, const char **problem)
{
    size_t width = field_width(&(mr_field){.type = type});
    if (is_stored_as(column, type)) {
        memcpy(out, (const char *)values + first * width, count * width);
        return count;
    }
    for (size_t i = 0; i < count; i++) {
        const char *wrong = NULL;
        if (type == MR_DOUBLE) {
            wrong = to_double(column, values, first + i, (double *)out + i);
        } else if (type == MR_TIMESTAMP) {
            wrong = to_timestamp(column, values, first + i, (int64_t *)out + i);
        } else if (type != MR_INT64) {
            memcpy((char *)out + i * width, bytes_at(column, values, first + i).data, width);
        } else if (!integer_at(column, values, first + i, (int64_t *)out + i)) {
            wrong = "has a number that does not fit in int64; --types can read the column as text "
                    "or double";
        }
        if (wrong != NULL) {
            *problem = wrong;
            return i;
        }
    }
    return count;
}

mr_bytes convert_variable(const stored_column *column, const void *values, size_t at,
                          char room[CONVERT_ROOM])
{
    if (is_integer(column)) {
        return digits_at(column, values, at, room);
    }
    mr_bytes bytes = bytes_at(column, values, at);
    if (column->logical != LOGICAL_UUID) {
        return bytes;
    }
    char *end = room;
    for (size_t i = 0; i < bytes.size; i++) {
        end += sprintf(end, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                       (uint8_t)bytes.data[i]);
    }
    return mr_string(room);
}
