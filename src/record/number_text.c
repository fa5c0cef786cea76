#include "record/number_text.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

char *number_write_digits(char *out, uint64_t number)
{
    size_t count = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10) {
        count++;
    }
    for (size_t i = count; i-- > 0; number /= 10) {
        out[i] = (char)('0' + number % 10);
    }
    return out + count;
}

static char *write_int(char *out, int64_t number)
{
    if (number < 0) {
        *out++ = '-';
    }
    return number_write_digits(out, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

/* digits x 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static decimal round_to_digits(double number, int count)
{
    char text[2 * NUMBER_TEXT_SIZE];
    snprintf(text, sizeof text, "%.*e", count - 1, number);
    decimal rounded = {0};
    const char *next = text;
    for (; *next != 'e'; next++) {
        if (*next >= '0' && *next <= '9') {
            rounded.digits = rounded.digits * 10 + (uint64_t)(*next - '0');
        }
    }
    rounded.exponent = (int)strtol(next + 1, NULL, 10) - (count - 1);
    return rounded;
}

static bool reads_as(decimal candidate, double number)
{
    char text[NUMBER_TEXT_SIZE];
    char *end = number_write_digits(text, candidate.digits);
    *end++ = 'e';
    *write_int(end, candidate.exponent) = '\0';
    return strtod(text, NULL) == number;
}

/* Any shorter form of a normal number is its first 15 digits, less their trailing zeros. */
static decimal shortest_decimal(double number)
{
    for (int count = number < DBL_MIN ? 1 : DBL_DIG; count < DBL_DECIMAL_DIG; count++) {
        decimal candidate = round_to_digits(number, count);
        if (reads_as(candidate, number)) {
            return candidate;
        }
        /* A power of two is twice as far from the next double as from the one before. */
        int ignored = 0;
        candidate.digits++;
        if (frexp(number, &ignored) == 0.5 && reads_as(candidate, number)) {
            return candidate;
        }
    }
    return round_to_digits(number, DBL_DECIMAL_DIG);
}

static char *write_text(char *out, const char *text, int size)
{
    memcpy(out, text, (size_t)size);
    return out + size;
}

/* Uses an exponent where Python does: below 0.0001, and from 1e16. */
static char *write_decimal(char *out, decimal number)
{
    for (; number.digits % 10 == 0; number.digits /= 10) {
        number.exponent++;
    }
    char digits[NUMBER_TEXT_SIZE] = "";
    int count = (int)(number_write_digits(digits, number.digits) - digits);
    int whole = count + number.exponent;
    if (whole < -3 || whole > 16) {
        *out++ = digits[0];
        if (count > 1) {
            *out++ = '.';
            out = write_text(out, digits + 1, count - 1);
        }
        out = write_text(out, whole > 0 ? "e+0" : "e-0", abs(whole - 1) < 10 ? 3 : 2);
        return write_int(out, abs(whole - 1));
    }
    if (whole <= 0) {
        return write_text(write_text(out, "0.000", 2 - whole), digits, count);
    }
    if (whole >= count) {
        return write_text(write_text(out, digits, count), "000000000000000", whole - count);
    }
    out = write_text(out, digits, whole);
    *out++ = '.';
    return write_text(out, digits + whole, count - whole);
}

static char *write_double(char *out, double number)
{
    if (signbit(number)) {
        *out++ = '-';
        number = -number;
    }
    if (!isfinite(number)) {
        return write_text(out, isnan(number) ? "nan" : "inf", 3);
    }
    if (number < 1e15 && number == floor(number)) {
        return number_write_digits(out, (uint64_t)number);
    }
    return write_decimal(out, shortest_decimal(number));
}

char *number_write(char *out, mr_type type, mr_bytes field)
{
    return type == MR_INT64 ? write_int(out, mr_as_int(field))
                            : write_double(out, mr_as_double(field));
}

static bool parse_int(mr_bytes text, void *number)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    int64_t sum = 0;
    for (size_t i = negative; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum)) {
            return false;
        }
    }
    memcpy(number, &sum, sizeof sum);
    return text.size > negative;
}

static bool parse_double(mr_bytes text, void *number)
{
    char copy[512];
    if (text.size == 0 || text.size >= sizeof copy) {
        return false;
    }
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    if (strspn(copy, "0123456789+-.eEinfa") != text.size) {
        return false;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0) {
        return false;
    }
    char *end = NULL;
    double parsed = strtod_l(copy, &end, plain);
    freelocale(plain);
    memcpy(number, &parsed, sizeof parsed);
    return *end == '\0';
}

bool number_parse(mr_bytes text, mr_type type, void *number)
{
    return type == MR_INT64 ? parse_int(text, number) : parse_double(text, number);
}
