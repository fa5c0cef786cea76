/* From the evidence of a table to the columns that are read, and those that map gets. */
#include <stdlib.h>

#include "base/array.h"
#include "input/table_input.h"
#include "record/columns.h"

bool table_input_reserve(table_input *input, size_t count, failure *why)
{
    size_t capacity = input->count;
    if (count > capacity &&
        !array_reserve(&input->tables, &capacity, count, sizeof *input->tables, why)) {
        return false;
    }
    while (input->count < count) {
        input->tables[input->count++] = (input_table){.reads_all = true};
    }
    return true;
}

static void unbind(table_input *input)
{
    for (size_t i = 0; i < input->count; i++) {
        input_table *table = &input->tables[i];
        table_evidence_free(&table->evidence);
        buffer_free(&table->whole);
        buffer_free(&table->named);
        free((mr_field *)table->options.types.fields);
        free((mr_field *)table->read.fields);
        free((mr_field *)table->given.fields);
        free(table->read_index);
        free(table->sources);
        row_filter_free(table->filter);
        *table = (input_table){.reads_all = table->reads_all, .names = table->names};
    }
    for (size_t i = 0; i < input->condition_count; i++) {
        input->conditions[i].is_applied = false;
    }
    string_list_free(&input->origins);
    input->refusal_is_final = false;
}

void table_input_free(table_input *input)
{
    unbind(input);
    for (size_t i = 0; i < input->count; i++) {
        string_list_free(&input->tables[i].names);
    }
    table_input_set_conditions(input, &(string_list){0}, &(failure){0});
    free(input->tables);
    free((mr_field *)input->options.types.fields);
}

void table_binding_encode(const table_evidence *evidence, uint64_t bytes, mr_bytes whole,
                          buffer *out)
{
    buffer_put_u64(out, bytes);
    buffer_put_bytes(out, whole);
    table_evidence_encode(evidence, out);
}

static bool decode_table(cursor *in, input_table *table, failure *why)
{
    table->bytes = cursor_u64(in);
    mr_bytes whole = cursor_bytes(in);
    buffer_append(&table->whole, whole.data, whole.size);
    return buffer_check(&table->whole, why) && table_evidence_merge(&table->evidence, in, why);
}

static void list_columns(const table_evidence *evidence, buffer *out)
{
    enum {
        ENOUGH = 2000
    };
    size_t listed = 0;
    for (; listed < evidence->count && out->size < ENOUGH; listed++) {
        buffer_printf(out, "%s%.200s", listed > 0 ? ", " : "", evidence->columns[listed].name);
    }
    if (listed < evidence->count) {
        buffer_printf(out, " and %zu more", evidence->count - listed);
    }
}

bool table_refuse_unknown(table_input *input, const input_table *table, const char *name,
                          failure *why)
{
    buffer known = {0};
    list_columns(&table->evidence, &known);
    const char *which = input->count == 1            ? "the input"
                        : table == input->tables     ? "the first input"
                        : table == input->tables + 1 ? "the second input"
                                                     : "one input";
    if (buffer_check(&known, why)) {
        refuse(why, "%s has no column '%s'; %s%s", which, name,
               known.size > 0 ? "its columns are " : "it is empty", buffer_bytes(&known).data);
    }
    buffer_free(&known);
    input->refusal_is_final = !table->evidence.is_partial;
    return false;
}

/* A type that a file declares can only widen. */
static bool check_declared(const table_options *options, const column_evidence *column,
                           const mr_field *field, failure *why)
{
    const declaration *declared = &column->declared;
    if (declared->path != NULL && declared->field.type == MR_NONE) {
        const witness *type = &column->first[VALUE_TEXT]; /* where the format names the type */
        bool is_named = type->path != NULL && strcmp(type->path, declared->path) == 0;
        return refuse(why,
                      "%s: column '%s' %s%s%s a type that Millrace cannot read; leave it out%s",
                      declared->path, column->name, is_named ? "is " : "has",
                      is_named ? type->value : "", is_named ? "," : "",
                      is_named && strstr(type->value, "list<")
                          ? ", or make it a vector with --types, such as double[3]"
                          : "");
    }
    if (column->conflict.path != NULL) {
        return refuse(why, "column '%s' is %s in %s, but %s in %s", column->name,
                      field_type_show(&declared->field).text, declared->path,
                      field_type_show(&column->conflict.field).text, column->conflict.path);
    }
    return declared->path == NULL || field_widens_to(&declared->field, field) ||
           refuse(why, "%s cannot make column '%s' %s, since %s stores it as %s",
                  options->text_column == column->name ? "--column" : "--types", column->name,
                  field_type_show(field).text, declared->path,
                  field_type_show(&declared->field).text);
}

size_t table_read_column(table_input *input, input_table *table, const char *name, failure *why)
{
    size_t at = name_index_match(&table->evidence.names, mr_string(name));
    if (at == NAME_ABSENT) {
        table_refuse_unknown(input, table, name, why);
        return NAME_ABSENT;
    }
    if (!table->reads_all) {
        buffer_append(&table->named, &at, sizeof at);
    }
    if (table->read_index[at] == 0) {
        mr_field field = table_column_field(&table->options, &table->evidence.columns[at]);
        if (!check_declared(&table->options, &table->evidence.columns[at], &field, why)) {
            input->refusal_is_final = true;
            return NAME_ABSENT;
        }
        ((mr_field *)table->read.fields)[table->read.count] = field;
        table->read_index[at] = ++table->read.count;
    }
    return table->read_index[at] - 1;
}

static bool give_column(table_input *input, input_table *table, const char *name, failure *why)
{
    size_t source = table_read_column(input, table, name, why);
    if (source == NAME_ABSENT) {
        return false;
    }
    mr_field *field = (mr_field *)table->given.fields + table->given.count;
    *field = table->read.fields[source];
    field->name = name;
    table->sources[table->given.count++] = source;
    return true;
}

static bool choose_columns(table_input *input, input_table *table, failure *why)
{
    const table_evidence *evidence = &table->evidence;
    size_t most = table->reads_all ? evidence->count : table->names.count;
    table->read.fields = array_new(evidence->count, sizeof(mr_field), why);
    table->read_index = array_new(evidence->count, sizeof(size_t), why);
    table->given.fields = array_new(most, sizeof(mr_field), why);
    table->sources = array_new(most, sizeof(size_t), why);
    bool ok = table->read.fields != NULL && table->read_index != NULL &&
              table->given.fields != NULL && table->sources != NULL;
    for (size_t i = 0; ok && i < most; i++) {
        if (!table->reads_all) {
            ok = give_column(input, table, table->names.items[i], why);
        } else if (column_is_listed(&evidence->columns[i])) {
            ok = give_column(input, table, evidence->columns[i].name, why);
        }
    }
    table->is_bound = ok;
    return ok;
}

/* Gives each table the part of --types that names its columns. */
static bool share_types(table_input *input, failure *why)
{
    const mr_schema *types = &input->options.types;
    input_table *end = input->tables + input->count;
    for (input_table *table = input->tables; table < end; table++) {
        table->options = input->options;
        table->options.types = (mr_schema){array_new(types->count, sizeof(mr_field), why), 0, 0};
        if (table->options.types.fields == NULL) {
            return false;
        }
    }
    for (size_t declared = 0; declared < types->count; declared++) {
        const mr_field *field = &types->fields[declared];
        bool is_known = false;
        bool may_come = false;
        for (input_table *table = input->tables; table < end; table++) {
            size_t at = name_index_match(&table->evidence.names, mr_string(field->name));
            may_come |= table->evidence.is_partial;
            if (at != NAME_ABSENT) {
                mr_schema *own = &table->options.types;
                mr_field *copy = (mr_field *)own->fields + own->count++;
                *copy = *field;
                copy->name = table->evidence.columns[at].name;
                is_known = true;
            }
        }
        if (!is_known) {
            table_refuse_unknown(input, input->tables, field->name, why);
            input->refusal_is_final = !may_come;
            return fail_within(why, "--types");
        }
    }
    return true;
}

static bool check_width(const table_input *input, failure *why)
{
    size_t columns = 0;
    size_t stored = 0;
    for (const input_table *table = input->tables; table < input->tables + input->count; table++) {
        columns += table->evidence.count;
        for (size_t i = 0; i < table->evidence.count; i++) {
            stored +=
                table->read_index[i] > 0 &&
                (input->options.writes_hdf5 || table->evidence.columns[i].declared.path != NULL);
        }
    }
    return table_check_width(&input->options, columns, stored, why);
}

bool table_input_bind(table_input *input, mr_bytes binding, failure *why)
{
    unbind(input);
    cursor in = cursor_over(binding);
    input->is_guess = cursor_u64(&in) != 0;
    bool ok = true;
    for (size_t i = 0; ok && i < input->count; i++) {
        ok = decode_table(&in, &input->tables[i], why);
    }
    ok = ok && share_types(input, why);
    if (ok && input->options.text_column != NULL) {
        const table_evidence *evidence = &input->tables->evidence;
        size_t at = name_index_match(&evidence->names, mr_string(input->options.text_column));
        input->tables->options.text_column = at != NAME_ABSENT ? evidence->columns[at].name : NULL;
    }
    for (size_t i = 0; ok && i < input->count; i++) {
        ok = choose_columns(input, &input->tables[i], why);
    }
    if (ok && !check_width(input, why)) {
        input->refusal_is_final = true;
        return false;
    }
    for (size_t i = 0; ok && input->count == 1 && i < input->condition_count; i++) {
        row_condition *test = &input->conditions[i];
        ok = table_apply_condition(input, input->tables, test, test->column, why);
    }
    return ok;
}
