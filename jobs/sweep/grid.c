#include "sweep/grid.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_DECIMALS = 300
};

/* digits / 10^decimals */
typedef struct decimal {
    int64_t digits;
    int decimals;
    bool has_point;
    bool is_too_long;
} decimal;

static void shift_in(decimal *number, int digit)
{
    number->is_too_long |= __builtin_mul_overflow(number->digits, 10, &number->digits) ||
                           __builtin_add_overflow(number->digits, digit, &number->digits);
}

static void rescale(decimal *number, int decimals)
{
    for (; number->decimals < decimals; number->decimals++) {
        shift_in(number, 0);
    }
}

/* Returns what follows the number and its spaces, or NULL if there is no number. */
static const char *read_decimal(const char *at, decimal *number)
{
    *number = (decimal){0};
    at += strspn(at, " ");
    int sign = *at == '-' ? -1 : 1;
    bool has_digit = false;
    for (at += *at == '-' || *at == '+';
         isdigit((unsigned char)*at) || (*at == '.' && !number->has_point); at++) {
        if (*at != '.') {
            shift_in(number, sign * (*at - '0'));
            number->decimals += number->has_point;
            has_digit = true;
        }
        number->has_point |= *at == '.';
    }
    long exponent = 0;
    if ((*at == 'e' || *at == 'E') &&
        isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *end = NULL;
        exponent = strtol(at + 1, &end, 10);
        at = end;
    }
    if (exponent > MOST_DECIMALS || exponent < number->decimals - MOST_DECIMALS) {
        number->is_too_long = true;
    } else {
        number->decimals -= (int)exponent;
        rescale(number, 0);
    }
    return has_digit ? at + strspn(at, " ") : NULL;
}

/* Reads LO, HI and STEP. */
static bool read_range(const char *text, decimal parts[3])
{
    parts[2] = (decimal){.digits = 1};
    for (int i = 0; i < 3 && (text = read_decimal(text, &parts[i])) != NULL; i++) {
        if (*text != ':') {
            return *text == '\0' && i > 0;
        }
        text++;
    }
    return false;
}

static bool parse_range(mr_job *job, const char *option, const char *values, grid_axis *axis)
{
    decimal parts[3];
    if (!read_range(values, parts)) {
        mr_job_refuse(job,
                      "--grid %s: a range is LO:HI or LO:HI:STEP, of numbers; for this one value, "
                      "put a comma after it",
                      option);
        return false;
    }
    bool is_whole = !parts[0].has_point && parts[0].decimals == 0 && !parts[2].has_point &&
                    parts[2].decimals == 0;
    for (int i = 0; i < 3; i++) {
        axis->decimals = parts[i].decimals > axis->decimals ? parts[i].decimals : axis->decimals;
    }
    bool is_too_long = false;
    for (int i = 0; i < 3; i++) {
        rescale(&parts[i], axis->decimals);
        is_too_long |= parts[i].is_too_long;
    }
    axis->first = parts[0].digits;
    axis->step = parts[2].digits;
    int64_t end = parts[1].digits;
    if (is_too_long || axis->step == 0 ||
        (axis->step > 0 ? end <= axis->first : end >= axis->first)) {
        mr_job_refuse(job, "--grid %s: %s", option,
                      is_too_long ? "its values need more than 18 digits"
                      : axis->step == 0
                          ? "the step is 0"
                          : "it has no values; a range is LO:HI[:STEP], and leaves out HI");
        return false;
    }
    uint64_t span = (uint64_t)end - (uint64_t)axis->first;
    axis->count = axis->step > 0 ? (span - 1) / (uint64_t)axis->step + 1
                                 : (-span - 1) / -(uint64_t)axis->step + 1;
    size_t digits = strspn(values, "0123456789");
    axis->width = is_whole && *values == '0' && digits > 1 && digits < 20 ? (int)digits : 0;
    axis->type = axis->width > 0 ? MR_TEXT : is_whole ? MR_INT64 : MR_DOUBLE;
    return true;
}

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t size = strlen(text); size > 0 && text[size - 1] == ' '; size--) {
        text[size - 1] = '\0';
    }
    return text;
}

/* Versions such as 1.1 and 1.10 would be one number. */
static bool has_two_spellings(const grid_axis *axis)
{
    for (size_t i = 0; i < axis->count; i++) {
        double number = strtod(axis->listed[i], NULL);
        for (size_t j = 0; j < i; j++) {
            if (strtod(axis->listed[j], NULL) == number &&
                strcmp(axis->listed[i], axis->listed[j]) != 0) {
                return true;
            }
        }
    }
    return false;
}

static bool parse_list(mr_job *job, const char *option, char *values, grid_axis *axis)
{
    axis->listed = calloc(strlen(values) + 1, sizeof *axis->listed);
    if (axis->listed == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    size_t numbers = 0;
    size_t ranges = 0;
    axis->type = MR_INT64;
    while (values != NULL && *(values += strspn(values, " ")) != '\0') {
        char *value = axis->listed[axis->count++] = trim(strsep(&values, ","));
        mr_type type = type_of_text(value);
        axis->type = type == MR_INT64 || axis->type == MR_TEXT ? axis->type : type;
        numbers += type != MR_TEXT;
        ranges += read_range(value, (decimal[3]){0});
    }
    if (axis->type == MR_DOUBLE && has_two_spellings(axis)) {
        axis->type = MR_TEXT;
    }
    if (axis->count == 0 || (numbers > 0 && ranges > 0)) {
        mr_job_refuse(job, "--grid %s: %s", option,
                      axis->count == 0 ? "it has no values"
                                       : "it mixes a range with a list; decimals take a point");
        return false;
    }
    return true;
}

bool grid_axis_parse(mr_job *job, const char *option, grid_axis *axis)
{
    axis->name = strdup(option + strspn(option, " "));
    if (axis->name == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    char *values = strchr(axis->name, '=');
    if (values == NULL || values == axis->name || !is_utf8(mr_string(option))) {
        mr_job_refuse(job, "--grid %s: write NAME=A,B,C or NAME=LO:HI[:STEP], in UTF-8", option);
        return false;
    }
    *values++ = '\0';
    trim(axis->name);
    values = trim(values);
    const char *rest = read_decimal(values, &(decimal){0});
    return rest != NULL && *rest == ':' && strchr(values, ',') == NULL
               ? parse_range(job, option, values, axis)
               : parse_list(job, option, values, axis);
}

void grid_axis_free(grid_axis *axis)
{
    free(axis->name);
    free(axis->listed);
}

/* With the fewest decimals, so that a finer step spells the old values as before. */
static void write_range_value(grid_axis *axis, uint64_t index)
{
    int64_t value = (int64_t)((uint64_t)axis->first + index * (uint64_t)axis->step);
    char digits[NUMBER_TEXT_SIZE - 8];
    int size = snprintf(digits, sizeof digits, "%0*" PRIu64,
                        axis->decimals + (axis->width > 0 ? axis->width : 1),
                        value < 0 ? -(uint64_t)value : (uint64_t)value);
    int whole = size - axis->decimals;
    while (size > whole && digits[size - 1] == '0') {
        size--;
    }
    char *out = mempcpy(stpcpy(axis->text, value < 0 ? "-" : ""), digits, (size_t)whole);
    if (axis->type == MR_DOUBLE) {
        *out++ = '.';
        out =
            size > whole ? mempcpy(out, digits + whole, (size_t)(size - whole)) : stpcpy(out, "0");
    }
    *out = '\0';
}

mr_member grid_axis_value(grid_axis *axis, uint64_t index)
{
    if (axis->listed == NULL) {
        write_range_value(axis, index);
    }
    const char *text = axis->listed != NULL ? axis->listed[index] : axis->text;
    return (mr_member){axis->name, text, strlen(text), axis->type};
}
