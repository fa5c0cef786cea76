/* For each ordering, the bytes that memcmp puts in that order. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "sort/key.h"
#include "sort/scan.h"

/* The first byte of a number. A negative number is its magnitude, inverted. */
enum {
    NUMBER_ZERO = 0x80,
    NUMBER_SHORT = 0x81, /* plus the digits before the point */
    NUMBER_LONG = 0xff   /* four more bytes count those digits */
};

/* The first byte of a floating-point number, in GNU's order. */
enum {
    FLOAT_NONE,
    FLOAT_NAN,
    FLOAT_MINUS_NAN,
    FLOAT_ZERO = 0x80,
    FLOAT_FINITE,
    FLOAT_INFINITE
};

/* The bytes of a version's text. A tilde comes even before the end. */
enum {
    VERSION_TILDE,
    VERSION_END,
    VERSION_LETTERS,
    VERSION_OTHERS = VERSION_LETTERS + 2 * 26
};

void sort_key_invert(char *start, const char *end)
{
    for (; start < end; start++) {
        *start = (char)~*start;
    }
}

static char fold(char byte, bool fold_case)
{
    return (char)(fold_case && byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
}

static char *encode_big_endian(uint64_t number, int size, char *out)
{
    while (size-- > 0) {
        *out++ = (char)(number >> 8 * size);
    }
    return out;
}

static char *encode_length(size_t digits, char *out)
{
    if (digits < NUMBER_LONG - NUMBER_SHORT) {
        *out++ = (char)(NUMBER_SHORT + digits);
        return out;
    }
    *out++ = (char)NUMBER_LONG;
    return encode_big_endian(digits, 4, out);
}

/* Two digits a byte, each plus one, so that a zero can end them. */
static char *encode_digits(const char *at, const char *end, char *out)
{
    unsigned waiting = 0;
    for (; at < end; at++) {
        if (*at == '.') {
            continue;
        }
        unsigned digit = (unsigned)(*at - '0') + 1;
        if (waiting != 0) {
            *out++ = (char)(waiting | digit);
        }
        waiting = waiting != 0 ? 0 : digit << 4;
    }
    *out++ = (char)waiting;
    return out;
}

/* Blanks, a minus, digits, a point and digits, all optional. Whatever follows is ignored. */
static char *encode_number(mr_bytes text, char *out)
{
    const char *end = text.data + text.size;
    const char *first = skip_blanks(text.data, end);
    bool negative = first < end && *first == '-';
    first += negative;
    while (first < end && *first == '0') {
        first++;
    }
    const char *point = skip_digits(first, end);
    const char *last = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    while (last > first && (last[-1] == '0' || last[-1] == '.')) {
        last--;
    }
    if (last == first) {
        *out++ = (char)NUMBER_ZERO;
        return out;
    }
    char *after = encode_digits(first, last, encode_length((size_t)(point - first), out));
    if (negative) {
        sort_key_invert(out, after);
    }
    return after;
}

/* A 0 ends the text, so the bytes 0 and 1 become 1 1 and 1 2. */
static char *encode_text(mr_bytes text, bool fold_case, char *out)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte <= 1) {
            *out++ = 1;
            byte++;
        }
        *out++ = fold((char)byte, fold_case);
    }
    *out++ = 0;
    return out;
}

/* The sign and the unit decide before the number does, so 2000K is less than 1M. */
static char *encode_size(mr_bytes text, bool fold_case, char *out)
{
    static const char UNITS[] = "KMGTPEZYRQ";
    const char *end = text.data + text.size;
    const char *at = skip_blanks(text.data, end);
    bool negative = at < end && *at == '-';
    at = skip_digits(at + negative, end);
    at = at < end && *at == '.' ? skip_digits(at + 1, end) : at;
    const char *unit =
        at < end ? memchr(UNITS, fold(*at, fold_case || *at == 'k'), sizeof UNITS - 1) : NULL;
    char *after = encode_number(text, out + 1);
    int power = unit != NULL && (uint8_t)out[1] != NUMBER_ZERO ? (int)(unit - UNITS) + 1 : 0;
    *out = (char)(NUMBER_ZERO + (negative ? -power : power));
    return after;
}

static char *encode_magnitude(long double number, char *out)
{
    *out++ = (char)(number > LDBL_MAX ? FLOAT_INFINITE : FLOAT_FINITE);
    if (number > LDBL_MAX) {
        return out;
    }
    int exponent = 0;
    long double fraction = frexpl(number, &exponent);
    out = encode_big_endian((uint16_t)(exponent + 0x8000), 2, out);
    for (int bits = 0; bits < LDBL_MANT_DIG; bits += 64) {
        fraction *= 0x1p64L;
        uint64_t word = (uint64_t)fraction;
        fraction -= (long double)word;
        out = encode_big_endian(word, 8, out);
    }
    return out;
}

static char *encode_float(mr_bytes text, char *out)
{
    memcpy(out, text.data, text.size); /* strtold needs a NUL */
    out[text.size] = '\0';
    char *end = NULL;
    long double number = strtold(out, &end);
    if (end == out) {
        *out = FLOAT_NONE;
    } else if (isnan(number)) {
        *out = signbit(number) ? FLOAT_MINUS_NAN : FLOAT_NAN;
    } else if (number == 0) {
        *out = (char)FLOAT_ZERO;
    } else {
        end = encode_magnitude(fabsl(number), out);
        if (number < 0) {
            sort_key_invert(out, end);
        }
        return end;
    }
    return out + 1;
}

static bool is_letter(char byte)
{
    return fold(byte, true) >= 'A' && fold(byte, true) <= 'Z';
}

static char version_byte(char byte)
{
    if (is_letter(byte)) {
        return (char)(VERSION_LETTERS + (byte >= 'a' ? 26 + byte - 'a' : byte - 'A'));
    }
    /* Closing the gaps that digits and letters leave makes the rest fit in a byte. */
    int code = (uint8_t)byte;
    code -= 10 * (code > '9') + 26 * (code > 'Z') + 26 * (code > 'z');
    return (char)(byte == '~' ? VERSION_TILDE : VERSION_OTHERS + code);
}

/* Text and whole numbers in turn. A missing number is 0. */
static char *encode_version_parts(const char *at, const char *end, bool fold_case, char *out)
{
    do {
        for (; at < end && !is_digit(*at); at++) {
            *out++ = version_byte(fold(*at, fold_case));
        }
        *out++ = VERSION_END;
        while (at < end && *at == '0') {
            at++;
        }
        size_t digits = (size_t)(skip_digits(at, end) - at);
        out = mempcpy(encode_length(digits, out), at, digits);
        at += digits;
    } while (at < end);
    *out++ = VERSION_END;
    return out;
}

/* Where extensions such as .tar.gz begin. None starts with a digit. */
static const char *find_extensions(const char *start, const char *end)
{
    const char *found = end;
    for (const char *at = end; at > start;) {
        at--;
        if (*at == '.' && at + 1 < found && !is_digit(at[1])) {
            found = at;
        } else if (!is_letter(*at) && !is_digit(*at) && *at != '~') {
            break;
        }
    }
    return found;
}

/* The empty name, ".", ".." and hidden names come first. Extensions only break ties. */
static char *encode_version(mr_bytes text, bool fold_case, char *out)
{
    const char *end = text.data + text.size;
    bool only_dots = text.size <= 2 && memcmp(text.data, "..", text.size) == 0;
    *out++ = (char)(only_dots ? text.size : text.data[0] == '.' ? 3 : 4);
    out = encode_version_parts(text.data, find_extensions(text.data, end), fold_case, out);
    return encode_version_parts(text.data, end, fold_case, out);
}

static char *encode_ascending(const sort_key *key, mr_bytes found, char *out)
{
    switch (key->ordering) {
    case SORT_NUMERIC:
        return encode_number(found, out);
    case SORT_GENERAL_NUMERIC:
        return encode_float(found, out);
    case SORT_HUMAN_NUMERIC:
        return encode_size(found, key->fold_case, out);
    case SORT_VERSION:
        return encode_version(found, key->fold_case, out);
    default:
        return encode_text(found, key->fold_case, out);
    }
}

char *sort_key_encode(const sort_key *key, mr_bytes found, bool last, char *out)
{
    if (last && key->ordering == SORT_TEXT && !key->reverse && !key->fold_case) {
        memcpy(out, found.data, found.size);
        return out + found.size;
    }
    char *end = encode_ascending(key, found, out);
    if (key->reverse) {
        sort_key_invert(out, end);
    }
    return end;
}
