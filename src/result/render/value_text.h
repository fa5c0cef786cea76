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

/* The eight digits of a number below 10^8, the first in the lowest byte. */
static ALWAYS_INLINE uint64_t eight_digits(uint64_t number)
{
    uint64_t high = number * 109951163 >> 40;
    uint64_t fours = high | (number - high * 10000) << 32;
    high = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = high | (fours - high * 100) << 16;
    high = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return high | (twos - high * 10) << 8;
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, size_t count)
{
    uint64_t text = htole64(digits | ASCII_ZEROS);
    memcpy(out, &text, sizeof text);
    return out + count;
}

static ALWAYS_INLINE char *write_short_number(char *out, uint64_t number)
{
    uint64_t digits = eight_digits(number);
    size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return put_digits(out, digits >> 8 * zeros, 8 - zeros);
}

static ALWAYS_INLINE char *write_unsigned(char *out, uint64_t number)
{
    const uint64_t base = 100000000;
    if (number < base) {
        return write_short_number(out, number);
    }
    uint64_t high = number / base;
    out = high < base
              ? write_short_number(out, high)
              : put_digits(write_short_number(out, high / base), eight_digits(high % base), 8);
    return put_digits(out, eight_digits(number % base), 8);
}

static ALWAYS_INLINE char *write_integer(char *out, int64_t number)
{
    *out = '-';
    return write_unsigned(out + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

/* A point and up to six decimals, at least one, of a number of millionths. */
static ALWAYS_INLINE char *write_millionths(char *out, uint64_t millionths)
{
    uint64_t digits = eight_digits(millionths) >> 16;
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
            out = write_unsigned(out + (number < 0), (uint64_t)scaled / 1000000);
            return write_millionths(out, (uint64_t)scaled % 1000000);
        }
    }
    return write_any_double(out, number);
}

/* 2024-03-01. A year before 0 has a minus sign, and one after 9999 more digits. */
char *write_date(char *out, int64_t days);

/* 2024-03-01 12:30:00.25, followed by +00 if it is in UTC. */
char *write_timestamp(char *out, int64_t microseconds, bool utc);

#endif
