/* Binding the conditions of --where to the columns of a table. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/table_input.h"

bool table_input_set_conditions(table_input *input, const string_list *texts, failure *why)
{
    while (input->condition_count > 0) {
        free(input->conditions[--input->condition_count].column);
    }
    free(input->conditions);
    input->conditions =
        texts->count > 0 ? array_new(texts->count, sizeof(row_condition), why) : NULL;
    bool ok = texts->count == 0 || input->conditions != NULL;
    for (size_t i = 0; ok && i < texts->count; i++) {
        ok = condition_parse(texts->items[i], &input->conditions[input->condition_count++], why);
    }
    return ok;
}

/* A column of numbers may be text because of a single value. */
static void say_why_text(const table_input *input, const input_table *table, size_t column,
                         failure *why)
{
    char *origin = table_column_origin(input, table, column, why);
    size_t used = strlen(why->message);
    if (origin != NULL) {
        snprintf(why->message + used, sizeof why->message - used, " (%s)", origin);
    }
    free(origin);
}

bool table_apply_condition(table_input *input, input_table *table, row_condition *test,
                           const char *column, failure *why)
{
    size_t at = table_read_column(input, table, column, why);
    if (at == NAME_ABSENT) {
        return fail_within(why, "--where '%s'", test->text);
    }
    const mr_field *field = &table->read.fields[at];
    const column_evidence *seen = table_evidence_find(&table->evidence, field->name);
    bool has_values = column_witness(seen) != NULL || seen->declared.path != NULL ||
                      table_declared_field(&table->options, field->name) != NULL;
    bool orders = !(test->accepts & IS_LESS) != !(test->accepts & IS_GREATER);
    if (orders && !table_check_order(input, table, at, why)) {
        return false;
    }
    test->is_applied = row_filter_add(&table->filter, test, at, field, has_values, why);
    if (!test->is_applied && field->type == MR_TEXT && test->accepts < MATCHES) {
        say_why_text(input, table, at, why);
    }
    return test->is_applied;
}
