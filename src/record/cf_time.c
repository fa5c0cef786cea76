/* Years are astronomical here: the one before 1 is 0. */
#include "record/cf_time.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"

#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

enum {
    MOST_YEARS = 250000,
    FIRST_GREGORIAN_DAY = -141427, /* 15 October 1582 */
    JULIAN_LAG = 13                /* in days, in 1970 */
};

typedef struct date {
    int64_t year;
    int month;
    int day;
} date;

static const struct {
    const char *name;
    cf_calendar calendar;
} CALENDARS[] = {
    {"standard", CALENDAR_STANDARD},  {"proleptic_gregorian", CALENDAR_PROLEPTIC_GREGORIAN},
    {"julian", CALENDAR_JULIAN},      {"noleap", CALENDAR_NOLEAP},
    {"all_leap", CALENDAR_ALL_LEAP},  {"360_day", CALENDAR_360_DAY},
    {"gregorian", CALENDAR_STANDARD}, {"365_day", CALENDAR_NOLEAP},
    {"no_leap", CALENDAR_NOLEAP},     {"365", CALENDAR_NOLEAP},
    {"366_day", CALENDAR_ALL_LEAP},   {"366", CALENDAR_ALL_LEAP},
    {"360", CALENDAR_360_DAY},        {"", CALENDAR_STANDARD},
    {"utc", CALENDAR_STANDARD},       {"tai", CALENDAR_STANDARD},
};

const char *cf_calendar_name(cf_calendar calendar)
{
    return CALENDARS[calendar].name;
}

static int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* The days from the start of year 1 to that of this one. */
static int64_t days_before(cf_calendar calendar, int64_t year)
{
    int64_t past = year - 1;
    switch (calendar) {
    case CALENDAR_360_DAY:
        return 360 * past;
    case CALENDAR_NOLEAP:
        return 365 * past;
    case CALENDAR_ALL_LEAP:
        return 366 * past;
    case CALENDAR_JULIAN:
        return 365 * past + floor_divide(past, 4);
    default:
        return 365 * past + floor_divide(past, 4) - floor_divide(past, 100) +
               floor_divide(past, 400);
    }
}

static int64_t day_number(cf_calendar calendar, date when)
{
    static const int MONTH_STARTS[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    if (calendar == CALENDAR_STANDARD) {
        int64_t gregorian = day_number(CALENDAR_PROLEPTIC_GREGORIAN, when);
        return gregorian >= FIRST_GREGORIAN_DAY ? gregorian
                                                : day_number(CALENDAR_JULIAN, when) + JULIAN_LAG;
    }
    int64_t start = days_before(calendar, when.year);
    bool is_leap = days_before(calendar, when.year + 1) - start == 366;
    int passed = calendar == CALENDAR_360_DAY
                     ? 30 * (when.month - 1)
                     : MONTH_STARTS[when.month - 1] + (is_leap && when.month > 2);
    return start - days_before(calendar, 1970) + passed + when.day - 1;
}

static date date_of(cf_calendar calendar, int64_t day)
{
    if (calendar == CALENDAR_STANDARD) {
        return day >= FIRST_GREGORIAN_DAY ? date_of(CALENDAR_PROLEPTIC_GREGORIAN, day)
                                          : date_of(CALENDAR_JULIAN, day - JULIAN_LAG);
    }
    date when = {1971 + floor_divide(day * 400, days_before(calendar, 401)), 1, 1};
    while (day_number(calendar, when) > day) {
        when.year--;
    }
    when.month = (int)min_u64((uint64_t)(day - day_number(calendar, when)) / 28 + 1, 12);
    while (day_number(calendar, when) > day) {
        when.month--;
    }
    when.day += (int)(day - day_number(calendar, when));
    return when;
}

static bool is_date(cf_calendar calendar, date when)
{
    if (llabs(when.year) > MOST_YEARS || when.month < 1 || when.month > 12) {
        return false;
    }
    date found = date_of(calendar, day_number(calendar, when));
    return found.month == when.month && found.day == when.day;
}

static bool lacks_year_zero(cf_calendar calendar)
{
    return calendar == CALENDAR_STANDARD || calendar == CALENDAR_JULIAN;
}

mr_time cf_calendar_time(cf_calendar calendar, cf_instant instant)
{
    int64_t day = floor_divide(instant, DAY);
    int64_t rest = instant - day * DAY;
    date when = date_of(calendar, day);
    /* As in cftime, the ten days that 1582 lacks count towards the day of the year. */
    cf_calendar counting =
        calendar == CALENDAR_STANDARD && when.year == 1582 ? CALENDAR_JULIAN : calendar;
    return (mr_time){
        .year = (int32_t)(when.year - (when.year <= 0 && lacks_year_zero(calendar))),
        .day_of_year =
            (uint16_t)(day_number(counting, when) - day_number(counting, (date){when.year, 1, 0})),
        .month = (uint8_t)when.month,
        .day = (uint8_t)when.day,
        .hour = (uint8_t)(rest / HOUR),
        .minute = (uint8_t)(rest % HOUR / MINUTE),
        .second = (uint8_t)(rest % MINUTE / SECOND),
    };
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool take_word(const char **at, const char *word)
{
    const char *start = *at + strspn(*at, " \t");
    bool is_there = strncasecmp(start, word, strlen(word)) == 0;
    *at = is_there ? start + strlen(word) : *at;
    return is_there;
}

static int take_digits(const char **at, int most)
{
    int number = 0;
    for (; most > 0 && is_digit(**at); most--) {
        number = 10 * number + *(*at)++ - '0';
    }
    return number;
}

static int take_month(const char **at)
{
    static const char *const NAMES[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                        "jul", "aug", "sep", "oct", "nov", "dec"};
    for (int i = 0; i < 12; i++) {
        if (take_word(at, NAMES[i])) {
            return i + 1;
        }
    }
    return take_digits(at, 2);
}

/* 2000-1-2, 2000/01/02, 2000-01, 2000, 20000102 or 02-JAN-2000. */
static date take_date(const char **at)
{
    bool is_negative = take_word(at, "-");
    take_word(at, "+");
    take_word(at, "");
    size_t digits = strspn(*at, "0123456789");
    int first = take_digits(at, 8);
    date when = {first, digits > 0 ? 1 : 0, 1};
    if (digits == 8) {
        when = (date){first / 10000, first / 100 % 100, first % 100};
    } else if (digits > 0 && (take_word(at, "-") || take_word(at, "/"))) {
        bool is_day_first = digits <= 2 && isalpha((unsigned char)**at);
        take_word(at, "");
        when.month = take_month(at);
        if (take_word(at, "-") || take_word(at, "/")) {
            take_word(at, "");
            when.day = take_digits(at, is_day_first ? 4 : 2);
        }
        when = is_day_first ? (date){when.day, when.month, first} : when;
    }
    when.year = is_negative ? -when.year : when.year;
    return when;
}

/* 6, 06:30, 6:30:15.5 or 063015; -1 if it is no time of day. */
static int64_t take_clock(const char **at)
{
    take_word(at, "");
    int64_t hours = take_digits(at, 2);
    *at += **at == ':';
    int64_t minutes = take_digits(at, 2);
    *at += **at == ':';
    int64_t rest = take_digits(at, 2) * SECOND;
    if (**at == '.') {
        int64_t worth = SECOND;
        for (++*at; is_digit(**at); ++*at) {
            worth /= 10;
            rest += (**at - '0') * worth;
        }
    }
    return hours <= 24 && minutes < 60 && rest < MINUTE + SECOND
               ? hours * HOUR + minutes * MINUTE + rest
               : -1;
}

static bool parse_origin(const char *at, cf_units *units)
{
    date when = take_date(&at);
    when.year += when.year < 0 && lacks_year_zero(units->calendar);
    if (*at == 'T' || *at == 't' || *at == '_' || (*at == '-' && is_digit(at[1]))) {
        at++;
    } else if (*at != '\0' && *at != ' ' && *at != '\t' && *at != 'Z') {
        return false;
    }
    int64_t clock = take_clock(&at);
    if (!take_word(&at, "Z") && !take_word(&at, "UTC")) {
        take_word(&at, "GMT");
    }
    bool is_west = take_word(&at, "-");
    take_word(&at, "+");
    int64_t zone = take_clock(&at);
    take_word(&at, "UTC");
    take_word(&at, "");
    if (*at != '\0' || clock < 0 || zone < 0 || !is_date(units->calendar, when)) {
        return false;
    }
    units->origin = day_number(units->calendar, when) * DAY + clock + (is_west ? zone : -zone);
    return true;
}

static bool set_length(mr_bytes name, cf_units *units)
{
    static const struct {
        const char *names;
        int64_t nanoseconds;
        int months;
    } UNITS[] = {
        {"nanosecond nanosec nsec ns", 1, 0},
        {"microsecond microsec usec us", 1000, 0},
        {"millisecond millisec msec ms", 1000000, 0},
        {"second sec s", SECOND * 1000, 0},
        {"minute min", MINUTE * 1000, 0},
        {"hour hr h", HOUR * 1000, 0},
        {"day d", DAY * 1000, 0},
        {"week", 7 * DAY * 1000, 0},
        {"common_year", 365 * DAY * 1000, 0},
        {"month mon", 0, 1},
        {"year yr", 0, 12},
    };
    bool is_plural = name.size > 2 && tolower((unsigned char)name.data[name.size - 1]) == 's';
    size_t size = name.size - is_plural;
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        for (const char *at = UNITS[i].names; *at != '\0'; at += strspn(at, " ")) {
            size_t known = strcspn(at, " ");
            if (known == size && strncasecmp(at, name.data, size) == 0) {
                bool has_even_months = units->calendar == CALENDAR_360_DAY;
                units->months = has_even_months ? 0 : UNITS[i].months;
                units->length = (long double)UNITS[i].nanoseconds / 1000 +
                                (long double)(has_even_months * UNITS[i].months * (30 * DAY));
                return true;
            }
            at += known;
        }
    }
    return false;
}

static bool set_calendar(const char *name, cf_units *units)
{
    for (size_t i = 0; i < COUNT_OF(CALENDARS); i++) {
        const char *at = name;
        if (take_word(&at, CALENDARS[i].name) && at[strspn(at, " ")] == '\0') {
            units->calendar = CALENDARS[i].calendar;
            return true;
        }
    }
    return false;
}

bool cf_units_parse(const char *units, const char *calendar, cf_units *parsed, failure *why)
{
    *parsed = (cf_units){0};
    const char *at = units != NULL ? units + strspn(units, " ") : "";
    mr_bytes name = mr_bytes_of(at, strcspn(at, " \t"));
    at += name.size;
    bool has_origin = take_word(&at, "since ") || take_word(&at, "after ") ||
                      take_word(&at, "from ") || take_word(&at, "ref ") || take_word(&at, "@");
    bool holds_dates = !has_origin && take_word(&at, "as %Y%m%d.%f");
    calendar = calendar != NULL ? calendar : "";
    bool is_calendar = set_calendar(calendar, parsed);
    if (!(has_origin || holds_dates) || !set_length(name, parsed) ||
        strcasecmp(calendar, "none") == 0) {
        return true;
    }
    if (!is_calendar) {
        return refuse(why, "its calendar \"%s\" is not one of CF's", calendar);
    }
    if (holds_dates) {
        parsed->length = parsed->months = 0;
    } else if (!parse_origin(at, parsed)) {
        return refuse(why, "its units \"%s\" have no date of the %s calendar", units,
                      cf_calendar_name(parsed->calendar));
    }
    parsed->is_time = true;
    return true;
}

/* The same day and time, or the month's last day, so many months after the origin. */
static cf_instant add_months(const cf_units *units, int64_t months)
{
    int64_t day = floor_divide(units->origin, DAY);
    date when = date_of(units->calendar, day);
    months += when.month - 1;
    when.year += floor_divide(months, 12);
    when.month = (int)(months - 12 * floor_divide(months, 12)) + 1;
    while (when.day > 1 && !is_date(units->calendar, when)) {
        when.day--;
    }
    return units->origin + (day_number(units->calendar, when) - day) * DAY;
}

bool cf_units_instant(const cf_units *units, long double value, cf_instant *instant)
{
    long double exact = (long double)units->origin + value * units->length;
    long double length = units->length;
    if (units->months > 0) {
        value *= units->months;
        if (!(fabsl(value) < 12 * MOST_YEARS - fabsl((long double)units->origin / (28 * DAY)))) {
            return false;
        }
        int64_t whole = (int64_t)floorl(value);
        cf_instant start = add_months(units, whole);
        length = (long double)(add_months(units, whole + 1) - start);
        exact = (long double)start + (value - (long double)whole) * length;
    } else if (length == 0) {
        int64_t digits = value >= 0 && value < 1e9L ? (int64_t)value : 0;
        date when = {digits / 10000, (int)(digits / 100 % 100), (int)(digits % 100)};
        if (!is_date(units->calendar, when)) {
            return false;
        }
        length = DAY;
        exact = ((long double)(day_number(units->calendar, when) - digits) + value) * DAY;
    }
    if (!(fabsl(exact) < (long double)MOST_YEARS * 366 * DAY)) {
        return false;
    }
    /* No double holds an hour as a fraction of days, and 00:59:59.99999 would be another hour. */
    long double on_the_second = roundl(exact / SECOND) * SECOND;
    bool is_rounded = value != floorl(value) &&
                      fabsl(exact - on_the_second) <= 1 + fabsl(value) * DBL_EPSILON * length;
    *instant = llroundl(is_rounded ? on_the_second : exact);
    return true;
}

double cf_units_value(const cf_units *units, cf_instant instant)
{
    if (units->length > 0) {
        return (double)(((long double)instant - (long double)units->origin) / units->length);
    }
    int64_t day = floor_divide(instant, DAY);
    date when = date_of(units->calendar, day);
    if (units->months == 0) {
        return (double)(when.year * 10000 + (int64_t)when.month * 100 + when.day) +
               (double)(instant - day * DAY) / DAY;
    }
    date origin = date_of(units->calendar, floor_divide(units->origin, DAY));
    int64_t months = 12 * (when.year - origin.year) + when.month - origin.month;
    months -= add_months(units, months) > instant;
    cf_instant start = add_months(units, months);
    double rest = (double)(instant - start) / (double)(add_months(units, months + 1) - start);
    return ((double)months + rest) / units->months;
}
