#include "input/table/row_filter.h"

#include <math.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/array.h"
#include "input/parser/table_value.h"
#include "record/batch.h"
#include "record/columns.h"

enum {
    MOST_REGEX_STACK = 8 * 1024 * 1024
};

/* A value that lies between two integers, or beyond all, is `integer` and the side that it is on.
 */
typedef struct column_test {
    const row_condition *source;
    size_t column;
    mr_field field;
    int64_t integer;
    unsigned if_equal; /* the outcome for a row that holds `integer` */
    double real;
    pcre2_code *regex;
} column_test;

struct row_filter {
    column_test *tests;
    size_t count;
    size_t capacity;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
};

void row_filter_free(row_filter *filter)
{
    if (filter != NULL) {
        for (size_t i = 0; i < filter->count; i++) {
            pcre2_code_free(filter->tests[i].regex);
        }
        pcre2_match_data_free(filter->match);
        pcre2_match_context_free(filter->limits);
        pcre2_jit_stack_free(filter->stack);
        free(filter->tests);
        free(filter);
    }
}

static bool parse_number(const char *text, double *real)
{
    parsed_number number = {0};
    value_kind kind = classify_value(mr_string(text), NUMBERS_POINT, true, &number);
    *real = number.real;
    return (kind == VALUE_INTEGER || kind == VALUE_DOUBLE) && strchr(text, ',') == NULL;
}

/* From the digits, since a double would round 9007199254740993 or 1.0000000000000000001. */
static void place_among_integers(const char *text, column_test *test)
{
    bool negative = test->real < 0 || strchr(text, '-') == text + strspn(text, " \t");
    const char *at = text + strspn(text, " \t+-");
    const char *exponent = strpbrk(at, "eE");
    double whole_digits =
        (double)strspn(at, "0123456789") + (exponent ? strtod(exponent + 1, NULL) : 0);
    bool beyond = !(fabs(test->real) < 1e19);
    bool has_fraction = false;
    for (int place = 0;
         !beyond && test->real != 0 && (is_digit(*at) || *at == '.' || place < whole_digits);
         place++) {
        at += *at == '.';
        int digit = is_digit(*at) ? *at++ - '0' : 0;
        if (place >= whole_digits) {
            has_fraction |= digit != 0;
        } else {
            beyond =
                __builtin_mul_overflow(test->integer, 10, &test->integer) ||
                __builtin_add_overflow(test->integer, negative ? -digit : digit, &test->integer);
        }
    }
    negative &= !isnan(test->real);
    if (beyond) {
        test->integer = negative ? INT64_MIN : INT64_MAX;
    }
    if (beyond || has_fraction) {
        test->if_equal = negative ? IS_GREATER : IS_LESS;
    }
}

static bool prepare_number(column_test *test, failure *why)
{
    const row_condition *source = test->source;
    if (!parse_number(source->value, &test->real)) {
        return condition_refuse(source, why,
                                "column \"%s\" holds numbers, and \"%s\" is not a number such as "
                                "1200.5",
                                test->field.name, source->value);
    }
    place_among_integers(source->value, test);
    return true;
}

/* By the rules for a field of a text table. */
static bool parse_as(mr_type type, const char *text, void *out)
{
    mr_field field = {.name = "", .type = type};
    mr_builder *nulls = mr_builder_new(&(mr_schema){&field, 1, 0});
    bool ok = nulls != NULL &&
              convert_value(&(column_target){.builder = nulls, .field = &field}, mr_string(text), 0,
                            out) == NULL &&
              nulls->columns[0].validity.size == 0;
    mr_builder_free(nulls);
    return ok;
}

static bool prepare_time(column_test *test, failure *why)
{
    const int64_t day = INT64_C(86400000000);
    if (!parse_as(MR_TIMESTAMP, test->source->value, &test->integer)) {
        return condition_refuse(test->source, why,
                                "column \"%s\" is a %s, and \"%s\" is not written as YYYY-MM-DD or "
                                "YYYY-MM-DD HH:MM:SS",
                                test->field.name, field_type_show(&test->field).text,
                                test->source->value);
    }
    if (test->field.type == MR_DATE) {
        int64_t rest = test->integer % day;
        test->if_equal = rest == 0 ? IS_EQUAL : rest > 0 ? IS_LESS : IS_GREATER;
        test->integer /= day;
    }
    return true;
}

static bool prepare_regex(row_filter *filter, column_test *test, failure *why)
{
    const row_condition *source = test->source;
    if (!field_is_variable(&test->field)) {
        return condition_refuse(
            source, why, "~ needs text, and column \"%s\" is %s; add --types '%s=text'",
            test->field.name, field_type_show(&test->field).text, test->field.name);
    }
    int error = 0;
    PCRE2_SIZE offset = 0;
    uint32_t options = test->field.type == MR_TEXT ? PCRE2_UTF | PCRE2_UCP : 0;
    test->regex = pcre2_compile((PCRE2_SPTR)source->value, PCRE2_ZERO_TERMINATED,
                                options | PCRE2_DOLLAR_ENDONLY, &error, &offset, NULL);
    if (test->regex == NULL) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(error, message, sizeof message);
        return condition_refuse(source, why, "bad pattern: %s, at offset %zu",
                                (const char *)message, offset);
    }
    pcre2_jit_compile(test->regex, PCRE2_JIT_COMPLETE);
    if (filter->match == NULL) {
        filter->match = pcre2_match_data_create(1, NULL);
        filter->limits = pcre2_match_context_create(NULL);
        filter->stack = pcre2_jit_stack_create(32 * 1024, MOST_REGEX_STACK, NULL);
    }
    if (filter->match == NULL || filter->limits == NULL) {
        return fail_memory(why);
    }
    pcre2_jit_stack_assign(filter->limits, NULL, filter->stack);
    pcre2_set_heap_limit(filter->limits, MOST_REGEX_STACK / 1024);
    return true;
}

/* One stray word makes a column of numbers text, in which 10 comes before 9. */
static bool check_text(const column_test *test, failure *why)
{
    const row_condition *source = test->source;
    bool orders = ((source->accepts & IS_LESS) != 0) != ((source->accepts & IS_GREATER) != 0);
    return !orders || source->is_quoted || !parse_number(source->value, &(double){0}) ||
           condition_refuse(source, why,
                            "column \"%s\" is text; give it a type with --types, or quote the "
                            "value to compare it as text",
                            test->field.name);
}

static bool prepare(row_filter *filter, column_test *test, bool has_values, failure *why)
{
    const row_condition *source = test->source;
    bool truth = false;
    if (source->accepts >= IS_NULL) {
        return true;
    }
    if (source->accepts >= MATCHES) {
        return prepare_regex(filter, test, why);
    }
    switch (test->field.type) {
    case MR_INT64:
    case MR_DOUBLE:
        return test->field.length == 0
                   ? prepare_number(test, why)
                   : condition_refuse(source, why, "column \"%s\" is a vector", test->field.name);
    case MR_DATE:
    case MR_TIMESTAMP:
        return prepare_time(test, why);
    case MR_BOOL:
        if (!parse_as(MR_BOOL, source->value, &truth)) {
            return condition_refuse(source, why, "column \"%s\" is true or false, never \"%s\"",
                                    test->field.name, source->value);
        }
        test->integer = truth;
        return true;
    default:
        return !has_values || check_text(test, why);
    }
}

bool row_filter_add(row_filter **filter, const row_condition *test, size_t column,
                    const mr_field *field, bool has_values, failure *why)
{
    if (*filter == NULL && (*filter = array_new(1, sizeof **filter, why)) == NULL) {
        return false;
    }
    row_filter *all = *filter;
    column_test *tests = array_grow(all->tests, &all->capacity, all->count + 1, sizeof *tests, why);
    if (tests == NULL) {
        return false;
    }
    all->tests = tests;
    tests[all->count] =
        (column_test){.source = test, .column = column, .field = *field, .if_equal = IS_EQUAL};
    return prepare(all, &tests[all->count++], has_values, why);
}

static inline unsigned compare_integer(const column_test *test, int64_t value)
{
    return (unsigned)((value < test->integer) * IS_LESS | (value > test->integer) * IS_GREATER) |
           (value == test->integer) * test->if_equal;
}

/* NaN equals itself, and is above all numbers. */
static inline unsigned compare_double(double value, double other)
{
    if (isnan(other)) {
        return isnan(value) ? IS_EQUAL : IS_LESS;
    }
    return (value < other) * IS_LESS | (value == other) * IS_EQUAL | !(value <= other) * IS_GREATER;
}

static inline unsigned compare_bytes(mr_bytes value, mr_bytes other)
{
    int order = mr_compare(value, other);
    return order < 0 ? IS_LESS : order > 0 ? IS_GREATER : IS_EQUAL;
}

static unsigned match(row_filter *filter, const column_test *test, mr_bytes text, failure *why)
{
    int outcome = failure_is_set(why) ? 0
                                      : pcre2_match(test->regex, (PCRE2_SPTR)text.data, text.size,
                                                    0, 0, filter->match, filter->limits);
    if (outcome < PCRE2_ERROR_NOMATCH) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(outcome, message, sizeof message);
        condition_refuse(test->source, why, "cannot tell whether a value of %zu bytes matches: %s",
                         text.size, (const char *)message);
    }
    return outcome >= 0 ? MATCHES : DOES_NOT_MATCH;
}

/* Keeps the listed rows whose outcome, an expression in `row`, the test accepts. */
#define KEEP_ROWS(outcome)                                                                         \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            uint32_t row = rows[kept] = rows[i];                                                   \
            kept += ((outcome)&accepts) != 0;                                                      \
        }                                                                                          \
        count = kept;                                                                              \
    } while (0)

static size_t narrow(row_filter *filter, const column_test *test, const mr_column *column,
                     uint32_t *rows, size_t count, failure *why)
{
    unsigned accepts = test->source->accepts == IS_NULL ? IS_NULL : IS_NOT_NULL;
    if (column->validity != NULL || accepts == IS_NULL) {
        KEEP_ROWS(mr_is_null(column, row) ? IS_NULL : IS_NOT_NULL);
    }
    accepts = test->source->accepts;
    mr_type type = test->field.type;
    mr_bytes value = mr_string(test->source->value);
    if (accepts >= IS_NULL) {
        return count;
    }
    if (test->regex != NULL) {
        KEEP_ROWS(match(filter, test, mr_value_at(&test->field, column, row), why));
    } else if (type == MR_INT64 || type == MR_TIMESTAMP) {
        KEEP_ROWS(compare_integer(test, mr_int_at(column, row)));
    } else if (type == MR_DOUBLE) {
        KEEP_ROWS(compare_double(mr_double_at(column, row), test->real));
    } else if (type == MR_DATE) {
        KEEP_ROWS(compare_integer(test, mr_date_at(column, row)));
    } else if (type == MR_BOOL) {
        KEEP_ROWS(compare_integer(test, mr_bool_at(column, row)));
    } else {
        KEEP_ROWS(compare_bytes(mr_value_at(&test->field, column, row), value));
    }
    return count;
}

bool row_filter_select(row_filter *filter, const mr_batch *batch, uint32_t *rows, size_t *count,
                       failure *why)
{
    size_t all = *count = batch->rows;
    for (uint32_t row = 0; row < all; row++) {
        rows[row] = row;
    }
    for (size_t i = 0; filter != NULL && i < filter->count; i++) {
        const column_test *test = &filter->tests[i];
        *count = narrow(filter, test, &batch->columns[test->column], rows, *count, why);
    }
    return !failure_is_set(why);
}
