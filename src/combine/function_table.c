#include "combine/function.h"

#include <millrace/aggregates.h>

#include "base/array.h"

typedef enum result_kind {
    RESULT_INTEGER,
    RESULT_DOUBLE, /* but a timestamp for dates and times */
    RESULT_NUMBER, /* a double for doubles, and else an integer */
    RESULT_AS_INPUT
} result_kind;

/* The operations for each kind of column; NULL where the function does not take it. */
typedef struct aggregate_function {
    const char *name;
    result_kind result;
    const state_operations *integers; /* and booleans */
    const state_operations *doubles;
    const state_operations *times;
    const state_operations *bytes; /* and text */
} aggregate_function;

// clang-format off
static const aggregate_function FUNCTIONS[] = {
    [MR_COUNT] = {"count", RESULT_INTEGER, &count_rows, &count_rows, &count_rows, &count_rows},
    [MR_SUM] = {"sum", RESULT_NUMBER, &integer_sum, &double_sum, NULL, NULL},
    [MR_MEAN] = {"mean", RESULT_DOUBLE, &integer_sum, &double_sum, &integer_sum, NULL},
    [MR_VARIANCE] = {"variance", RESULT_DOUBLE, &variance, &variance, NULL, NULL},
    [MR_STDDEV] = {"standard deviation", RESULT_DOUBLE, &variance, &variance, NULL, NULL},
    [MR_POPULATION_VARIANCE] = {"variance", RESULT_DOUBLE, &variance, &variance, NULL, NULL},
    [MR_POPULATION_STDDEV] = {"standard deviation", RESULT_DOUBLE, &variance, &variance, NULL, NULL},
    [MR_MIN] = {"minimum", RESULT_AS_INPUT,
                &extreme_number, &extreme_number, &extreme_number, &extreme_bytes},
    [MR_MAX] = {"maximum", RESULT_AS_INPUT,
                &extreme_number, &extreme_number, &extreme_number, &extreme_bytes},
    [MR_FIRST] = {"first value", RESULT_AS_INPUT,
                  &value_by_place, &value_by_place, &value_by_place, &value_by_place},
    [MR_LAST] = {"last value", RESULT_AS_INPUT,
                 &value_by_place, &value_by_place, &value_by_place, &value_by_place},
};
// clang-format on

static const state_operations *operations_for(const aggregate_function *function, mr_type type)
{
    switch (type) {
    case MR_INT64:
    case MR_BOOL:
        return function->integers;
    case MR_DOUBLE:
        return function->doubles;
    case MR_DATE:
    case MR_TIMESTAMP:
        return function->times;
    default:
        return function->bytes;
    }
}

static mr_type result_type(result_kind kind, mr_type input)
{
    if (kind == RESULT_AS_INPUT) {
        return input;
    }
    if (kind == RESULT_DOUBLE && (input == MR_DATE || input == MR_TIMESTAMP)) {
        return MR_TIMESTAMP;
    }
    bool is_double = kind == RESULT_DOUBLE || (kind == RESULT_NUMBER && input == MR_DOUBLE);
    return is_double ? MR_DOUBLE : MR_INT64;
}

bool aggregate_column_resolve(aggregate_column *self, failure *why)
{
    if (self->function < MR_SUM || (size_t)self->function >= COUNT_OF(FUNCTIONS)) {
        return fail(why, "there is no aggregate function number %d", (int)self->function);
    }
    const aggregate_function *function = &FUNCTIONS[self->function];
    if (self->column == MR_ALL_ROWS && self->function != MR_COUNT) {
        return fail(why, "a %s needs a column", function->name);
    }
    const state_operations *operations = operations_for(function, self->input.type);
    if (operations == NULL) {
        return refuse(why, "the column %s does not hold numbers, so it has no %s", self->input.name,
                      function->name);
    }
    self->skips_nan = self->skips_nan && self->input.type == MR_DOUBLE;
    self->operations = operations == &count_rows && self->skips_nan ? &count_numbers : operations;
    self->result.type = result_type(function->result, self->input.type);
    self->result.length = self->operations != &count_rows ? self->input.length : 0;
    self->result.nullable = self->function != MR_COUNT;
    self->result.utc = self->input.utc && self->result.type == MR_TIMESTAMP;
    self->length = operations->keeps_value ? 1 : max_u64(self->result.length, 1);
    return true;
}
