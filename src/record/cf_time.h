/* Times in the units and calendars of CF (section 4.4). docs/arrays.md states the rules. */
#ifndef RECORD_CF_TIME_H
#define RECORD_CF_TIME_H

#include <millrace/arrays.h>

#include "base/failure.h"

typedef enum cf_calendar {
    CALENDAR_STANDARD, /* Julian until 4 October 1582, and Gregorian from the next day, the 15th */
    CALENDAR_PROLEPTIC_GREGORIAN,
    CALENDAR_JULIAN,
    CALENDAR_NOLEAP,
    CALENDAR_ALL_LEAP,
    CALENDAR_360_DAY
} cf_calendar;

/* Microseconds from the start of 1970 in a calendar. */
typedef int64_t cf_instant;

typedef struct cf_units {
    bool is_time;
    cf_calendar calendar;
    cf_instant origin;
    long double length; /* of one unit in microseconds; 0 if that varies, or if values are dates */
    int months;         /* in one unit whose length varies */
} cf_units;

/* Either may be NULL. Units that are no time leave `is_time` false; a time that cannot be
 * understood is refused, by a message that lacks the file's name. */
bool cf_units_parse(const char *units, const char *calendar, cf_units *parsed, failure *why);

/* False for a value that is missing, or over 250,000 years away. */
bool cf_units_instant(const cf_units *units, long double value, cf_instant *instant);

/* The inverse. */
double cf_units_value(const cf_units *units, cf_instant instant);

static inline bool cf_units_equal(const cf_units *a, const cf_units *b)
{
    return a->calendar == b->calendar && a->origin == b->origin && a->length == b->length &&
           a->months == b->months;
}

mr_time cf_calendar_time(cf_calendar calendar, cf_instant instant);
const char *cf_calendar_name(cf_calendar calendar);

#endif
