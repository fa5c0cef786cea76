#include "report/humanize.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

phrase humanize_number(uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    phrase shown = {{0}};
    char *next = shown.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0) {
            *next++ = ',';
        }
        *next++ = digits[i];
    }
    return shown;
}

phrase humanize_count(uint64_t count, const char *noun)
{
    phrase shown = humanize_number(count);
    size_t used = strlen(shown.text);
    snprintf(shown.text + used, sizeof shown.text - used, " %s%s", noun, count == 1 ? "" : "s");
    return shown;
}

static phrase in_two_units(long small, const char *large_unit, const char *small_unit)
{
    phrase shown;
    int used = snprintf(shown.text, sizeof shown.text, "%ld %s", small / 60, large_unit);
    if (small % 60 != 0) {
        snprintf(shown.text + used, sizeof shown.text - (size_t)used, " %ld %s", small % 60,
                 small_unit);
    }
    return shown;
}

phrase humanize_duration(double seconds)
{
    if (seconds >= 3599.5) {
        return in_two_units(lround(seconds / 60), "h", "min");
    }
    if (seconds >= 59.5) {
        return in_two_units(lround(seconds), "min", "s");
    }
    phrase shown;
    bool is_brief = seconds > 0 && seconds < 0.9995;
    double amount = is_brief ? seconds * 1000 : seconds;
    snprintf(shown.text, sizeof shown.text, "%g %s",
             amount < 10 ? round(amount * 10) / 10 : round(amount), is_brief ? "ms" : "s");
    return shown;
}

phrase humanize_stage(const stage_entry *stage)
{
    phrase shown;
    int used = snprintf(shown.text, sizeof shown.text, "%s", stage->name);
    if (stage->round > 0) {
        snprintf(shown.text + used, sizeof shown.text - (size_t)used, "%sround %" PRIu32,
                 used > 0 ? ", " : "", stage->round + 1);
    }
    return shown;
}

double share_of(double part, double whole)
{
    return whole > 0 ? fmin(fmax(part / whole, 0), 1) : 0;
}
