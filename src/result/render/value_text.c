#include "result/render/value_text.h"

#include "record/double_text.h"

#define TEN(n)                                                                                     \
    (n), (n) + 0x10000, (n) + 0x20000, (n) + 0x30000, (n) + 0x40000, (n) + 0x50000, (n) + 0x60000, \
        (n) + 0x70000, (n) + 0x80000, (n) + 0x90000
#define HUNDRED(n)                                                                                 \
    TEN(n), TEN((n) + 0x100), TEN((n) + 0x200), TEN((n) + 0x300), TEN((n) + 0x400),                \
        TEN((n) + 0x500), TEN((n) + 0x600), TEN((n) + 0x700), TEN((n) + 0x800), TEN((n) + 0x900)

const uint32_t THREE_DIGITS[1000] = {HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3), HUNDRED(4),
                                     HUNDRED(5), HUNDRED(6), HUNDRED(7), HUNDRED(8), HUNDRED(9)};

char *write_long_number(char *out, uint64_t number)
{
    out = write_unsigned(out, number / 1000000);
    return put_digits(out, six_digits((uint32_t)(number % 1000000)), 6);
}

char *write_any_double(char *out, double number)
{
    char *end = double_write(out, out + VALUE_TEXT_ROOM, number);
    bool is_whole = fabs(number) < 1e16 && number == (double)(int64_t)number;
    end[0] = '.';
    end[1] = '0';
    return is_whole ? end + 2 : end;
}

static char *write_two_digits(char *out, char before, int64_t number)
{
    out[0] = before;
    out[1] = (char)('0' + number / 10);
    out[2] = (char)('0' + number % 10);
    return out + 3;
}

/* Divides, rounding down, and leaves the remainder. */
static int64_t take_multiples(int64_t *number, int64_t unit)
{
    bool below = *number % unit < 0;
    int64_t quotient = *number / unit - below;
    *number = *number % unit + (below ? unit : 0);
    return quotient;
}

char *write_date(char *out, int64_t days)
{
    /* Counted from 1 March of the year 0, every cycle ends with its leap day. */
    days += 719468;
    int64_t year = 400 * take_multiples(&days, 146097);
    int64_t centuries = (4 * days + 3) / 146097;
    days -= centuries * 36524;
    int64_t years = (4 * days + 3) / 1461;
    days -= years * 1461 / 4;
    int64_t month = (5 * days + 2) / 153;
    days -= (153 * month + 2) / 5;
    year += 100 * centuries + years + (month >= 10);

    *out = '-';
    out += year < 0;
    uint64_t digits = (uint64_t)(year < 0 ? -year : year);
    out = digits < 10000 ? put_digits(out, six_digits((uint32_t)digits) >> 16, 4)
                         : write_unsigned(out, digits);
    return write_two_digits(write_two_digits(out, '-', (month + 2) % 12 + 1), '-', days + 1);
}

char *write_timestamp(char *out, int64_t microseconds, bool utc)
{
    int64_t seconds = take_multiples(&microseconds, 1000000);
    out = write_date(out, take_multiples(&seconds, 86400));
    out = write_two_digits(out, ' ', seconds / 3600);
    out = write_two_digits(out, ':', seconds / 60 % 60);
    out = write_two_digits(out, ':', seconds % 60);
    if (microseconds > 0) {
        out = write_millionths(out, (uint64_t)microseconds);
    }
    return utc ? write_two_digits(out, '+', 0) : out;
}
