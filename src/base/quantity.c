#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

static const char UNITS[] = "KMGT";

/* 0 if `suffix` is no unit. */
static int64_t unit_of(const char *suffix)
{
    if (*suffix == '\0') {
        return 1;
    }
    const char *unit = strchr(UNITS, toupper((unsigned char)*suffix));
    const char *rest = suffix + 1;
    if (unit == NULL ||
        (*rest != '\0' && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0)) {
        return 0;
    }
    return INT64_C(1) << (10 * (unit - UNITS + 1));
}

bool quantity_parse_int(const char *text, int64_t *number)
{
    if (!isdigit((unsigned char)text[*text == '-'])) {
        return false;
    }
    char *end = NULL;
    errno = 0;
    int64_t whole = strtoll(text, &end, 10);
    bool has_fraction = *end == '.';
    double fraction = 0;
    if (has_fraction) {
        double place = 0.1;
        for (end++; isdigit((unsigned char)*end); end++) {
            fraction += (*end - '0') * place;
            place /= 10;
        }
    }
    int64_t unit = unit_of(end);
    if (errno != 0 || unit == 0 || (has_fraction && (unit == 1 || *text == '-'))) {
        return false;
    }
    return !__builtin_mul_overflow(whole, unit, number) &&
           !__builtin_add_overflow(*number, (int64_t)(fraction * (double)unit), number);
}

bool quantity_parse_double(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*number);
}

size_text quantity_show_size(uint64_t bytes)
{
    size_text shown;
    if (bytes < KIB) {
        snprintf(shown.text, sizeof shown.text, "%" PRIu64 " B", bytes);
        return shown;
    }
    double amount = (double)bytes / 1024;
    const char *unit = UNITS;
    for (; amount >= 1024 && unit[1] != '\0'; unit++) {
        amount /= 1024;
    }
    snprintf(shown.text, sizeof shown.text, "%.1f %ciB", amount, *unit);
    return shown;
}

size_text quantity_memory_for(uint64_t record_size)
{
    size_text shown;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64 "M", divide_up(record_size, MIB / 8));
    return shown;
}
