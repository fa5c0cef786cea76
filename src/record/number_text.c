#include "record/number_text.h"

#include <locale.h>
#include <stdlib.h>

#include "record/double_text.h"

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

char *number_write(char *out, mr_type type, mr_bytes field)
{
    if (type == MR_INT64) {
        return write_int(out, mr_as_int(field));
    }
    /* Whole numbers are common, and quicker to write as integers. */
    double number = mr_as_double(field);
    bool whole = number >= 1 && number < 1e15 && number == (double)(int64_t)number;
    return whole ? number_write_digits(out, (uint64_t)number)
                 : double_write(out, out + NUMBER_TEXT_SIZE, number);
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
