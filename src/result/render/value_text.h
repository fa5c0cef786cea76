/* Numbers, dates and times as a table's text has them. Each function returns the end of its text,
 * and may overwrite VALUE_TEXT_ROOM bytes. */
#ifndef RESULT_RENDER_VALUE_TEXT_H
#define RESULT_RENDER_VALUE_TEXT_H

#include <endian.h>
#include <math.h>

#include <millrace/types.h>

#include "base/copy.h"

enum {
    VALUE_TEXT_ROOM = 48
};

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/* The digits of each number, the first in the lowest byte. */
extern const uint32_t THREE_DIGITS[1000];

static ALWAYS_INLINE uint64_t six_digits(uint32_t number)
{
    return THREE_DIGITS[number / 1000] | (uint64_t)THREE_DIGITS[number % 1000] << 24;
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, size_t count)
{
    uint64_t text = htole64(digits | ASCII_ZEROS);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* For a number below a million. */
static ALWAYS_INLINE char *write_short_number(char *out, uint64_t number)
{
    uint64_t digits = six_digits((uint32_t)number);
    size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << 40) / 8;
    return put_digits(out, digits >> 8 * zeros, 6 - zeros);
}

char *write_long_number(char *out, uint64_t number);

static ALWAYS_INLINE char *write_unsigned(char *out, uint64_t number)
{
    return number < 1000000 ? write_short_number(out, number) : write_long_number(out, number);
}

static ALWAYS_INLINE char *write_integer(char *out, int64_t number)
{
    *out = '-';
    return write_unsigned(out + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

/* A point and up to six decimals, at least one, of a number of millionths. */
static ALWAYS_INLINE char *write_millionths(char *out, uint64_t millionths)
{
    uint64_t digits = six_digits((uint32_t)millionths);
    *out = '.';
    return put_digits(out + 1, digits, 8 - (size_t)__builtin_clzll(digits | 1) / 8);
}

char *write_any_double(char *out, double number);

/* As Python's repr: the fewest digits that read back exactly, with a point or an exponent. */
static ALWAYS_INLINE char *write_double(char *out, double number)
{
    /* No two decimals of 15 digits round to the same double, so one that rounds to this is its
     * shortest text. The division is exact but for that rounding. */
    double size = fabs(number);
    if (size >= 1e-4 && size < 1e9) {
        int64_t scaled = (int64_t)(size * 1e6 + 0.5);
        if ((double)scaled / 1e6 == size) {
            *out = '-';
            int64_t whole = (int64_t)size;
            out = write_unsigned(out + (number < 0), (uint64_t)whole);
            return write_millionths(out, (uint64_t)(scaled - whole * 1000000));
        }
    }
    return write_any_double(out, number);
}

/* 2024-03-01. A year before 0 has a minus sign, and one after 9999 more digits. */
char *write_date(char *out, int64_t days);

/* 2024-03-01 12:30:00.25, followed by +00 if it is in UTC. */
char *write_timestamp(char *out, int64_t microseconds, bool utc);

#endif
