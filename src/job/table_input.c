/* The functions of millrace/tables.h by which a job asks for tables, and binding a job to them. */
#include "job/job.h"

#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "base/hash.h"
#include "input/input.h"
#include "record/columns.h"

static const option_spec TABLE_OPTIONS[] = {
    {"where", 0, "TEST", "Only rows where COLUMN OP VALUE; OP is = != < <= > >= or ~ (repeatable)"},
    {"sep", 0, "TEXT", "What separates fields, such as ';' or '\\t' (default: detected)"},
    {"decimal", 0, "TEXT", "The decimal mark, '.' or ',' (default: detected)"},
    {"no-header", 0, NULL, "The first row is data, and the columns are 1, 2, ..."},
    {"no-quotes", 0, NULL, "A quote is an ordinary character"},
    {"keep-empty-rows", 0, NULL, "A row of only separators is a row of nulls"},
    {"total-row", 0, "WHAT", "keep or skip a last row that begins with Total or Sum"},
    {"types", 0, "LIST", "Types of columns, such as zip=text,day=date"},
    {"dataset", 0, "PATH", "Columns to read from HDF5 and NetCDF files (repeatable)"},
    {"raw", 0, NULL, "Read the stored values of datasets: do not mask or unpack them"},
};

void mr_job_add_table_options(mr_job *job)
{
    if (job != NULL && !job->root->has_table_options) {
        job->root->has_table_options = true;
        options_declare(&job->root->options, TABLE_OPTIONS, COUNT_OF(TABLE_OPTIONS),
                        &job->root->error);
    }
}

void mr_job_add_column_option(mr_job *job)
{
    static const option_spec COLUMN = {"column", 0, "NAME",
                                       "The inputs are a table; read the text of this column"};
    if (job != NULL && !job->root->has_column_option) {
        job->root->has_column_option = true;
        options_declare(&job->root->options, &COLUMN, 1, &job->root->error);
        mr_job_add_table_options(job);
    }
}

static bool check_no_table_options(const mr_job *job, failure *why)
{
    for (size_t i = 0; job->has_column_option && i < COUNT_OF(TABLE_OPTIONS); i++) {
        if (options_get(&job->options, TABLE_OPTIONS[i].name) != NULL) {
            return refuse(why, "--%s is for tables, so it needs --column", TABLE_OPTIONS[i].name);
        }
    }
    return true;
}

static bool choose_text_column(mr_job *job, failure *why)
{
    const char *name = job->tables.options.text_column = job_text_column(job);
    if (name == NULL) {
        return true;
    }
    if (options_find(&job->options, "column")->values.count > 1) {
        return refuse(why, "--column can be given only once");
    }
    mr_job_use_columns(job, 0, &name, 1);
    return !failure_is_set(&job->error) || fail_as(why, &job->error);
}

static bool read_separator(const char *typed, char *separator, failure *why)
{
    buffer bytes = {0};
    delimiter_unescape(strcasecmp(typed, "tab") == 0 ? "\t" : typed, &bytes);
    *separator = (char)(bytes.size == 1 && (uint8_t)bytes.data[0] < 0x80 ? bytes.data[0] : 0);
    bool ok = buffer_check(&bytes, why);
    buffer_free(&bytes);
    return ok &&
           ((*separator != 0 && strchr("\"\r\n", *separator) == NULL) ||
            refuse(why, "--sep must be one ASCII character, and no quote or line end, not '%s'",
                   typed));
}

static bool read_types(const string_list *lists, mr_schema *types, failure *why)
{
    buffer all = {0};
    for (size_t i = 0; i < lists->count; i++) {
        buffer_printf(&all, "%s%s", i > 0 ? "," : "", lists->items[i]);
    }
    bool ok = buffer_check(&all, why) &&
              (lists->count == 0 || table_types_parse(buffer_bytes(&all).data, types, why));
    buffer_free(&all);
    return ok;
}

static bool read_table_options(const options *all, table_options *parsed, failure *why)
{
    const char *separator = options_get(all, "sep");
    const char *decimal = options_get(all, "decimal");
    if (decimal != NULL && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0) {
        return refuse(why, "--decimal must be '.' or ',', not '%s'", decimal);
    }
    parsed->decimal = (char)(decimal != NULL ? *decimal : 0);
    const char *total = options_get(all, "total-row");
    if (total != NULL && strcmp(total, "keep") != 0 && strcmp(total, "skip") != 0) {
        return refuse(why, "--total-row must be keep or skip, not '%s'", total);
    }
    parsed->total_row = total == NULL   ? TOTAL_ROW_REFUSE
                        : *total == 'k' ? TOTAL_ROW_KEEP
                                        : TOTAL_ROW_SKIP;
    parsed->no_header = options_get(all, "no-header") != NULL;
    parsed->datasets = options_find(all, "dataset")->values;
    parsed->raw_values = options_get(all, "raw") != NULL;
    parsed->no_quotes = options_get(all, "no-quotes") != NULL;
    parsed->keep_empty_rows = options_get(all, "keep-empty-rows") != NULL;
    return (separator == NULL || read_separator(separator, &parsed->separator, why)) &&
           read_types(&options_find(all, "types")->values, &parsed->types, why);
}

bool job_complete_tables(mr_job *job, failure *why)
{
    table_input *input = job_has_farm(job) ? &job->farm_inputs : &job->tables;
    if (!job_reads_tables(job)) {
        return (!job_has_farm(job) || fail(why, "a job with a farm needs a batch map")) &&
               check_no_table_options(job, why);
    }
    if (input->is_one_per_input &&
        (job->inputs.count != input->count || options_get(&job->options, "files-from") != NULL)) {
        return refuse(
            why, "%s takes %zu input%s, each a file, a folder or a glob in quotes, but has %zu",
            job->name, input->count, input->count == 1 ? "" : "s", job->inputs.count);
    }
    if (!input->is_one_per_input && input->count > 1) {
        return fail(why, "the job uses several tables without mr_job_set_table_count");
    }
    free((mr_field *)input->options.types.fields);
    input->options = (table_options){.as_records = job->reads_csv_records};
    if (job->reads_csv_records) {
        const char *separator = options_get(&job->options, "sep");
        input->options.no_quotes = options_get(&job->options, "no-quotes") != NULL;
        return separator == NULL || read_separator(separator, &input->options.separator, why);
    }
    return table_input_reserve(input, 1, why) && table_input_reserve(&job->tables, 1, why) &&
           (!job->has_table_options ||
            (read_table_options(&job->options, &input->options, why) &&
             choose_text_column(job, why) &&
             table_input_set_conditions(input, &options_find(&job->options, "where")->values,
                                        why)));
}

void mr_job_set_batch_map(mr_job *job, mr_batch_fn *map)
{
    if (job != NULL) {
        job->batch_map = map;
    }
}

void mr_job_set_table_test(mr_job *job, mr_table_test_fn *is_table)
{
    if (job != NULL) {
        job->root->table_test = is_table;
    }
}

mr_table_test_fn *job_table_test(const mr_job *job)
{
    for (size_t i = 0; job->has_table_options && i < COUNT_OF(TABLE_OPTIONS); i++) {
        const char *name = TABLE_OPTIONS[i].name;
        if (options_get(&job->options, name) != NULL && strcmp(name, "no-header") != 0) {
            return NULL;
        }
    }
    return job_reads_tables(job) ? job->table_test : NULL;
}

void mr_job_set_bind(mr_job *job, void (*bind)(mr_job *job))
{
    if (job != NULL) {
        job->root->bind = bind;
    }
}

static bool reserve_tables(mr_job *job, size_t count)
{
    return job != NULL &&
           (!job->root->is_binding ||
            fail(&job->root->error, "tables and their columns must be chosen before bind")) &&
           table_input_reserve(&job->root->tables, count, &job->root->error);
}

void mr_job_set_table_count(mr_job *job, size_t count)
{
    if (reserve_tables(job, count)) {
        job->root->tables.is_one_per_input = true;
    }
}

void mr_job_use_columns(mr_job *job, size_t table, const char *const *names, size_t count)
{
    if (!reserve_tables(job, max_u64(table, table + 1))) {
        return;
    }
    input_table *chosen = &job->root->tables.tables[table];
    chosen->reads_all = false;
    string_list_free(&chosen->names);
    for (size_t i = 0; i < count; i++) {
        string_list_add(&chosen->names, names[i], &job->root->error);
    }
}

static input_table *bound_table(const mr_job *job, size_t table)
{
    const table_input *input = job != NULL ? &job->root->tables : NULL;
    return input != NULL && table < input->count && input->tables[table].is_bound
               ? &input->tables[table]
               : NULL;
}

const mr_schema *mr_job_table_schema(const mr_job *job, size_t table)
{
    static const mr_schema NO_COLUMNS = {0};
    const input_table *bound = bound_table(job, table);
    return bound != NULL ? &bound->given : &NO_COLUMNS;
}

uint64_t mr_job_table_bytes(const mr_job *job, size_t table)
{
    const input_table *bound = bound_table(job, table);
    return bound != NULL ? bound->bytes : 0;
}

size_t mr_job_find_column(mr_job *job, size_t table, const char *name)
{
    input_table *bound = bound_table(job, table);
    if (bound == NULL) {
        mr_job_fail(job, "mr_job_find_column: there is no table %zu yet", table);
        return SIZE_MAX;
    }
    size_t at = name_index_match(&bound->evidence.names, mr_string(name));
    for (size_t i = 0; at != NAME_ABSENT && i < bound->given.count; i++) {
        if (bound->sources[i] + 1 == bound->read_index[at]) {
            buffer_append(&bound->named, &at, sizeof at);
            return i;
        }
    }
    if (!failure_is_set(&job->root->error)) {
        table_refuse_unknown(&job->root->tables, bound, name, &job->root->error);
    }
    return SIZE_MAX;
}

const char *mr_job_column_origin(const mr_job *job, size_t table, size_t column)
{
    const input_table *bound = bound_table(job, table);
    if (bound == NULL || column >= bound->given.count) {
        return "";
    }
    table_input *input = &job->root->tables;
    char *origin = table_column_origin(input, bound, bound->sources[column], &job->root->error);
    bool kept = origin != NULL && string_list_add(&input->origins, origin, &job->root->error);
    free(origin);
    return kept ? input->origins.items[input->origins.count - 1] : "";
}

void mr_job_check_order(mr_job *job, size_t table, size_t column)
{
    const input_table *bound = bound_table(job, table);
    if (bound != NULL && column < bound->given.count && !failure_is_set(&job->root->error)) {
        table_check_order(&job->root->tables, bound, bound->sources[column], &job->root->error);
    }
}

size_t mr_job_spare_memory(const mr_job *job)
{
    return job != NULL ? job->root->spare_memory : 0;
}

bool mr_job_broadcast_table(mr_job *job, size_t table)
{
    input_table *bound = bound_table(job, table);
    if (bound == NULL || !job->root->is_binding) {
        return false;
    }
    bound->is_broadcast = bound->whole.size > 0;
    return bound->is_broadcast;
}

const char *mr_job_where_column(const mr_job *job, size_t index, bool *accepts_null)
{
    if (job == NULL || index >= job->root->tables.condition_count) {
        return NULL;
    }
    const row_condition *test = &job->root->tables.conditions[index];
    *accepts_null = test->accepts == IS_NULL;
    return test->column;
}

void mr_job_apply_where(mr_job *job, size_t index, size_t table, const char *column)
{
    input_table *bound = bound_table(job, table);
    if (bound == NULL || !job->root->is_binding || index >= job->root->tables.condition_count) {
        mr_job_fail(job, "mr_job_apply_where needs a table and a --where, and is for bind");
    } else if (!failure_is_set(&job->root->error)) {
        table_input *input = &job->root->tables;
        table_apply_condition(input, bound, &input->conditions[index], column, &job->root->error);
    }
}

static bool check_conditions_applied(const mr_job *job, failure *why)
{
    for (size_t i = 0; i < job->tables.condition_count; i++) {
        const row_condition *test = &job->tables.conditions[i];
        if (!test->is_applied) {
            return condition_refuse(test, why,
                                    "%s has several tables, and does not say which one this is for",
                                    job->name);
        }
    }
    return true;
}

static void describe_columns(const mr_schema *schema, buffer *out)
{
    schema_encode(schema != NULL ? schema : &(mr_schema){0}, out);
}

static bool take_digest(const mr_job *job, uint64_t *digest, failure *why)
{
    buffer facts = {0};
    for (size_t i = 0; i < job->tables.count; i++) {
        describe_columns(&job->tables.tables[i].read, &facts);
        buffer_put_u64(&facts, job->tables.tables[i].is_broadcast);
    }
    for (const mr_job *stage = job; stage != NULL; stage = stage->next) {
        describe_columns(stage->schema, &facts);
        describe_columns(job_result_columns(stage), &facts);
        buffer_put_u64(&facts, (uint32_t)stage->key_type);
        buffer_put_u64(&facts, (uint32_t)stage->value_type);
        buffer_put_u64(&facts, stage->arrangement);
    }
    *digest = hash_bytes(buffer_bytes(&facts), 0);
    bool ok = buffer_check(&facts, why);
    buffer_free(&facts);
    return ok;
}

bool job_bind(mr_job *job, mr_bytes tables, uint64_t *digest, failure *why)
{
    if (job_reads_tables(job) && !table_input_bind(&job->tables, tables, why)) {
        return false;
    }
    if (job_joins_datasets(job) && !job_bind_arrays(job, tables, why)) {
        return false;
    }
    if (job->bind != NULL) {
        job->is_binding = true;
        job->bind(job);
        job->is_binding = false;
    }
    if (failure_is_set(&job->error)) {
        fail_as(why, &job->error);
        failure_clear(&job->error); /* the next binding may do better */
        return false;
    }
    return check_conditions_applied(job, why) && job_check_stages(job, why) &&
           take_digest(job, digest, why);
}
