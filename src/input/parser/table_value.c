#include "input/parser/table_value.h"

#include <math.h>
#include <strings.h>

#include "base/array.h"
#include "input/parser/parse_double.h"
#include "record/batch.h"

enum {
    LONGEST_GROUPED_NUMBER = 512
};

const char NOT_UTF8[] = "is not UTF-8; name the file's encoding with --encoding";
const char NOT_AS_GUESSED[] = "does not fit the type that was guessed";

mr_bytes trim_spaces(mr_bytes text)
{
    while (text.size > 0 && (text.data[0] == ' ' || text.data[0] == '\t')) {
        text = mr_bytes_of(text.data + 1, text.size - 1);
    }
    while (text.size > 0 && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t')) {
        text.size--;
    }
    return text;
}

static int hex_digit(char byte)
{
    return is_digit(byte) ? byte - '0' : byte >= 'A' && byte <= 'F' ? byte - 'A' + 10 : -256;
}

int escaped_byte(const char *at, const char *end)
{
    bool is_escape = end - at >= 4 && at[0] == '\\' && at[1] == 'x';
    int byte = is_escape ? hex_digit(at[2]) * 16 + hex_digit(at[3]) : -1;
    return byte >= 0 ? byte : -1;
}

size_t unescape_bytes(mr_bytes text, char *out)
{
    size_t size = 0;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        int byte = escaped_byte(at, end);
        out[size++] = (char)(byte >= 0 ? byte : *at);
        at += byte >= 0 ? 4 : 1;
    }
    return size;
}

static bool is_word(mr_bytes text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static bool is_missing(mr_bytes text)
{
    return text.size == 0 || mr_equal(text, mr_string("NA")) || is_word(text, "null");
}

static size_t count_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && is_digit(*at)) {
        at++;
    }
    return (size_t)(at - start);
}

static bool parse_integer(mr_bytes digits, bool negative, int64_t *integer)
{
    int64_t sum = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i] - '0';
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum)) {
            return false;
        }
    }
    *integer = sum;
    return true;
}

/* Copies a number without the marks between its thousands, which must be well placed. */
static bool remove_groups(mr_bytes *text, size_t *digits, char mark, char *plain)
{
    if (*digits == 0 || *digits > 3 || text->data[0] == '0' ||
        text->size > LONGEST_GROUPED_NUMBER) {
        return false;
    }
    const char *at = text->data + *digits;
    const char *end = text->data + text->size;
    memcpy(plain, text->data, *digits);
    for (; at < end && *at == mark; at += 4, *digits += 3) {
        if (count_digits(at + 1, end) != 3) {
            return false;
        }
        memcpy(plain + *digits, at + 1, 3);
    }
    memcpy(plain + *digits, at, (size_t)(end - at));
    *text = mr_bytes_of(plain, *digits + (size_t)(end - at));
    return true;
}

static value_kind classify_number(mr_bytes text, char decimal, bool declared, parsed_number *number)
{
    char sign = text.data[0];
    if (sign == '-' || sign == '+') {
        text = mr_bytes_of(text.data + 1, text.size - 1);
    }
    char plain[LONGEST_GROUPED_NUMBER];
    char group = decimal == '.' ? ',' : '.';
    size_t digits = count_digits(text.data, text.data + text.size);
    if (text.size == 0 || (digits > 1 && text.data[0] == '0' && !declared) ||
        (digits < text.size && text.data[digits] == group &&
         !remove_groups(&text, &digits, group, plain))) {
        return VALUE_TEXT;
    }
    if (digits == text.size) {
        if ((sign != '+' || declared) && parse_integer(text, sign == '-', &number->integer)) {
            number->real = copysign((double)number->integer, sign == '-' ? -1 : 1);
            return VALUE_INTEGER;
        }
        if (!declared) {
            return VALUE_TEXT;
        }
    }
    bool named = digits == 0 && text.data[0] != decimal;
    if ((named && !is_word(text, "nan") && !is_word(text, "inf") && !is_word(text, "infinity")) ||
        !parse_double(text.data, text.size, decimal, &number->real) ||
        (!named && isinf(number->real))) {
        return VALUE_TEXT;
    }
    number->real = sign == '-' ? -number->real : number->real;
    return VALUE_DOUBLE;
}

value_kind classify_value(mr_bytes text, number_style style, bool declared, parsed_number *number)
{
    text = trim_spaces(text);
    if (is_missing(text)) {
        return VALUE_MISSING;
    }
    char first = (char)(text.data[0] | 0x20);
    if (first >= 'a' && first <= 'z' && first != 'n' &&
        (first != 'i' || (text.size != 3 && text.size != 8))) {
        return VALUE_TEXT;
    }
    value_kind kind = classify_number(text, style == NUMBERS_COMMA ? ',' : '.', declared, number);
    if (style == NUMBERS_POINT || style == NUMBERS_COMMA ||
        (style == NUMBERS_LIKELY_POINT && memchr(text.data, ',', text.size) == NULL)) {
        return kind;
    }
    parsed_number other = {0};
    value_kind other_kind = classify_number(text, ',', declared, &other);
    if (other_kind == VALUE_TEXT) {
        return kind;
    }
    if (kind == VALUE_TEXT && style == NUMBERS_EITHER) {
        *number = other;
        return other_kind;
    }
    return kind == other_kind ? kind : VALUE_AMBIGUOUS;
}

static const char *convert_number(const column_target *target, mr_bytes text, void *out)
{
    parsed_number number = {0};
    value_kind kind = classify_value(text, target->style, target->declared, &number);
    bool integer = target->field->type == MR_INT64;
    if (kind == VALUE_AMBIGUOUS) {
        return "can be read in two ways; give the decimal mark with --decimal . or --decimal ,";
    }
    if (kind != VALUE_INTEGER && kind != VALUE_DOUBLE) {
        return "is not a number; see --types and --decimal";
    }
    if (integer && kind != VALUE_INTEGER) {
        return "is not a 64-bit integer; see --types";
    }
    memcpy(out, integer ? (void *)&number.integer : (void *)&number.real, sizeof(int64_t));
    return NULL;
}

static bool convert_vector(const column_target *target, mr_bytes text, char *out)
{
    if (text.size < 2 || text.data[0] != '[' || text.data[text.size - 1] != ']') {
        return false;
    }
    column_target element = *target;
    element.style = NUMBERS_POINT;
    const char *at = text.data + 1;
    const char *end = text.data + text.size - 1;
    for (uint32_t left = target->field->length; left > 0; left--, out += sizeof(int64_t)) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        const char *stop = comma != NULL ? comma : end;
        if ((comma == NULL) != (left == 1) ||
            convert_number(&element, mr_bytes_of(at, (size_t)(stop - at)), out) != NULL) {
            return false;
        }
        at = stop + 1;
    }
    return true;
}

static bool take_byte(mr_bytes *text, char byte)
{
    if (text->size == 0 || text->data[0] != byte) {
        return false;
    }
    *text = mr_bytes_of(text->data + 1, text->size - 1);
    return true;
}

static bool take_digits(mr_bytes *text, size_t count, int64_t most, int64_t *number)
{
    if (text->size < count || count_digits(text->data, text->data + count) != count) {
        return false;
    }
    *text = mr_bytes_of(text->data + count, text->size - count);
    return parse_integer(mr_bytes_of(text->data - count, count), false, number) && *number <= most;
}

static bool take_date(mr_bytes *text, int64_t *days)
{
    static const int BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int64_t year = 0;
    int64_t month = 0;
    int64_t day = 0;
    bool negative = take_byte(text, '-');
    size_t digits = clamp_u64(count_digits(text->data, text->data + text->size), 4, 7);
    if (!take_digits(text, digits, INT32_MAX, &year) || !take_byte(text, '-') ||
        !take_digits(text, 2, 12, &month) || !take_byte(text, '-') ||
        !take_digits(text, 2, 31, &day) || month == 0 || day == 0) {
        return false;
    }
    /* The calendar repeats after 400 years. */
    int64_t cycles = negative ? year / 400 + 1 : 0;
    year = negative ? 400 * cycles - year : year;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    int64_t leap_days = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    int64_t days_to_1970 = 719528 + cycles * 146097;
    *days =
        year * 365 + leap_days + BEFORE[month - 1] + (leap && month > 2) + day - 1 - days_to_1970;
    return *days == (int32_t)*days &&
           day <= BEFORE[month] - BEFORE[month - 1] + (leap && month == 2);
}

/* Takes the offset from UTC, in minutes, if there is one. */
static bool take_zone(mr_bytes *text, int64_t *minutes)
{
    bool west = take_byte(text, '-');
    int64_t hours = 0;
    if (!west && !take_byte(text, '+')) {
        take_byte(text, 'Z');
        return true;
    }
    if (!take_digits(text, 2, 23, &hours) ||
        ((take_byte(text, ':') || text->size > 0) && !take_digits(text, 2, 59, minutes))) {
        return false;
    }
    *minutes = (hours * 60 + *minutes) * (west ? -1 : 1);
    return true;
}

static bool convert_timestamp(mr_bytes text, int64_t *out)
{
    int64_t days = 0;
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    int64_t micros = 0;
    int64_t zone = 0;
    if (!take_date(&text, &days)) {
        return false;
    }
    if (take_byte(&text, 'T') || take_byte(&text, ' ')) {
        if (!take_digits(&text, 2, 23, &hour) || !take_byte(&text, ':') ||
            !take_digits(&text, 2, 59, &minute) ||
            (take_byte(&text, ':') && !take_digits(&text, 2, 59, &second))) {
            return false;
        }
        int64_t digit = 0;
        if (take_byte(&text, '.')) {
            for (int64_t unit = 100000; take_digits(&text, 1, unit > 0 ? 9 : 0, &digit);
                 unit /= 10) {
                micros += digit * unit;
                digit = 0;
            }
        }
        if (digit != 0 || !take_zone(&text, &zone)) {
            return false;
        }
    }
    /* The earliest second has more microseconds than fit, unless those after it are added first. */
    int64_t seconds = ((days * 24 + hour) * 60 + minute - zone) * 60 + second;
    int64_t borrowed = seconds < 0;
    if (__builtin_mul_overflow(seconds + borrowed, 1000000, out) ||
        __builtin_add_overflow(*out, micros - borrowed * 1000000, out)) {
        return false;
    }
    return text.size == 0;
}

const char *convert_value(const column_target *target, mr_bytes text, size_t row, void *out)
{
    const mr_field *field = target->field;
    text = trim_spaces(text);
    if (is_missing(text)) {
        memset(out, 0, field_width(field));
        builder_set_null(target->builder, target->column, row);
        return NULL;
    }
    if (field->length > 0) {
        return convert_vector(target, text, out)
                   ? NULL
                   : "is not a vector such as [1,2] of the type and length in --types";
    }
    int64_t days = 0;
    switch (field->type) {
    case MR_INT64:
    case MR_DOUBLE:
        return convert_number(target, text, out);
    case MR_BOOL:
        *(bool *)out = is_word(text, "true") || is_word(text, "1");
        return *(bool *)out || is_word(text, "false") || is_word(text, "0")
                   ? NULL
                   : "is not true, false, 1 or 0; see --types";
    case MR_DATE:
        if (!take_date(&text, &days) || text.size > 0) {
            return "is not a date written as YYYY-MM-DD; to keep it, make it text with --types";
        }
        *(int32_t *)out = (int32_t)days;
        return NULL;
    case MR_TIMESTAMP:
        return convert_timestamp(text, out)
                   ? NULL
                   : "is not a time written as YYYY-MM-DD HH:MM:SS.ffffff; to keep it, make it "
                     "text with --types";
    default:
        return "cannot be read as the column's type";
    }
}
