/* Parquet files as tables, with the columns that Hive and Spark keep in the names of folders. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/utf8.h"
#include "input/parser/table_value.h"
#include "parquet/parquet.h"
#include "record/batch.h"

enum {
    LEAST_PAGE_MEMORY = 16 * MIB
};

/* The name also counts, so that a file whose start is lost is not taken for text. */
static bool recognise(const table_options *options, const char *path, const mr_bytes *head)
{
    (void)options;
    if (head == NULL) {
        return false;
    }
    const char *suffix = strrchr(path, '.');
    bool has_magic = head->size > 4 && memcmp(head->data, "PAR", 3) == 0 &&
                     (head->data[3] == '1' || head->data[3] == 'E');
    for (size_t i = 4; has_magic && i < min_u64(head->size, 64); i++) {
        if ((uint8_t)head->data[i] < ' ' && !isspace((uint8_t)head->data[i])) {
            return true; /* rather than a header that begins with PAR1 */
        }
    }
    return suffix != NULL && strcasecmp(suffix, ".parquet") == 0;
}

/* Hive escapes some characters as %XX. */
static void put_unescaped(buffer *out, const char *at, const char *end)
{
    char text[NAME_MAX + 1];
    size_t size = 0;
    for (; at < end && size < NAME_MAX; at++) {
        bool is_escape = *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        text[size++] = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    text[size] = '\0';
    buffer_put_string(out, text);
}

static bool note_value(table_evidence *evidence, size_t column, value_kind kind, const char *path,
                       const char *value, failure *why)
{
    table_window start = {.source = &(table_source){.path = path}};
    return table_evidence_note(evidence, column, kind, &start, 0, mr_string(value), why);
}

static bool is_null_partition(const char *value)
{
    return strcmp(value, "__HIVE_DEFAULT_PARTITION__") == 0 || strcmp(value, "NULL") == 0;
}

/* The layout is the name and value of each folder KEY=VALUE, unless the file has that column. As in
 * CSV, the values of all files decide the type. */
static bool probe_partitions(const char *path, table_probe *probe, failure *why)
{
    for (const char *at = path, *end; (end = strchr(at, '/')) != NULL; at = end + 1) {
        const char *equals = memchr(at, '=', (size_t)(end - at));
        if (equals == NULL || equals == at) {
            continue;
        }
        size_t start = probe->layout.size;
        put_unescaped(&probe->layout, at, equals);
        put_unescaped(&probe->layout, equals + 1, end);
        if (!buffer_check(&probe->layout, why)) {
            return false;
        }
        cursor in =
            cursor_over(mr_bytes_of(probe->layout.data + start, probe->layout.size - start));
        const char *name = cursor_string(&in);
        const char *text = cursor_string(&in);
        const column_evidence *known = table_evidence_find(&probe->evidence, name);
        if (known != NULL) {
            probe->layout.size = start;
            continue;
        }
        mr_bytes value = mr_string(text);
        value_kind kind = classify_value(value, NUMBERS_POINT, false, &(parsed_number){0});
        if (is_null_partition(text)) {
            kind = VALUE_MISSING;
        } else if ((kind == VALUE_MISSING && value.size > 0) || strchr(text, ',') != NULL) {
            kind = VALUE_TEXT;
        }
        size_t column = table_evidence_add(&probe->evidence, mr_string(name), why);
        if (column == NAME_ABSENT || !note_value(&probe->evidence, column, kind, path, text, why)) {
            return false;
        }
    }
    return true;
}

/* Whether a name as it was typed means this column: in any letter case, unless another has it. */
static bool is_named(const parquet_description *file, const char *column, const char *typed)
{
    bool is_similar = typed != NULL && strcasecmp(typed, column) == 0;
    for (size_t i = 0; is_similar && i < file->count; i++) {
        if (strcmp(file->columns[i].field.name, typed) == 0) {
            return strcmp(typed, column) == 0;
        }
    }
    return is_similar;
}

/* A column whose type the user chooses is converted as it is read. */
static bool probe_column(const table_options *options, const char *path,
                         const parquet_description *file, const parquet_column *column,
                         table_evidence *evidence, failure *why)
{
    mr_field field = column->field;
    bool is_chosen = is_named(file, field.name, options->text_column);
    for (size_t i = 0; i < options->types.count; i++) {
        is_chosen |= is_named(file, field.name, options->types.fields[i].name);
    }
    if (is_chosen || column->only_nulls || (file->rows == 0 && field.type == MR_TEXT)) {
        return table_evidence_add(evidence, mr_string(field.name), why) != NAME_ABSENT;
    }
    if (column->unreadable == NULL) {
        return table_evidence_declare(evidence, &field, path, why);
    }
    field.type = MR_NONE;
    size_t at = table_evidence_add(evidence, mr_string(field.name), why);
    return at != NAME_ABSENT && table_evidence_declare(evidence, &field, path, why) &&
           note_value(evidence, at, VALUE_TEXT, path, column->unreadable, why);
}

static bool probe(const table_options *options, const table_source *source, table_probe *found,
                  failure *why)
{
    parquet_description file = {0};
    bool ok = parquet_describe(source->path, &file, why);
    for (size_t i = 0; ok && i < file.count; i++) {
        ok = probe_column(options, source->path, &file, &file.columns[i], &found->evidence, why);
    }
    found->extent = file.rows;
    found->bytes = file.bytes;
    parquet_description_free(&file);
    return ok && probe_partitions(source->path, found, why);
}

/* Repeats the value of a folder's name for as many rows as a batch can have. */
static bool repeat_value(const table_request *request, mr_builder *builder, size_t column,
                         const char *text, failure *why)
{
    const mr_field *field = &builder->batch.schema->fields[column];
    column_target target = {.builder = builder, .column = column, .field = field, .declared = true};
    mr_bytes value = is_null_partition(text) ? mr_no_value() : mr_string(text);
    const char *problem = utf8_valid_prefix(value) < value.size ? "is not UTF-8" : NULL;
    for (size_t row = 0; row < BATCH_MOST_ROWS && problem == NULL; row++) {
        if (value.data == NULL || field_is_variable(field)) {
            mr_builder_add(builder, column, value);
        } else {
            void *out = builder_extend(builder, column, 1);
            problem = out != NULL ? convert_value(&target, value, row, out) : NULL;
        }
    }
    return problem == NULL || refuse(why, "%s: the folder's %s=%s %s", request->source->path,
                                     field->name, text, problem);
}

/* The value that a folder gives to a column, or NULL. */
static const char *partition_value(mr_bytes layout, const char *name)
{
    for (cursor in = cursor_over(layout); in.rest.size > 0 && !in.failed;) {
        bool is_wanted = strcmp(cursor_string(&in), name) == 0;
        const char *value = cursor_string(&in);
        if (is_wanted) {
            return value;
        }
    }
    return NULL;
}

/* The wanted columns that come from folders. */
typedef struct partition_columns {
    mr_schema schema;
    size_t *places; /* among the wanted ones */
    mr_builder *builder;
    const mr_batch *values;
} partition_columns;

static bool make_partitions(const table_request *request, partition_columns *made, failure *why)
{
    const mr_schema *wanted = request->schema;
    mr_field *fields = array_new(wanted->count, sizeof *fields, why);
    made->schema.fields = fields;
    made->places = array_new(wanted->count, sizeof *made->places, why);
    bool ok = fields != NULL && made->places != NULL;
    for (size_t i = 0; ok && i < wanted->count; i++) {
        if (partition_value(request->layout, wanted->fields[i].name) != NULL) {
            fields[made->schema.count] = wanted->fields[i];
            made->places[made->schema.count++] = i;
        }
    }
    ok = ok && ((made->builder = mr_builder_new(&made->schema)) != NULL || fail_memory(why));
    for (size_t i = 0; ok && i < made->schema.count; i++) {
        ok = repeat_value(request, made->builder, i,
                          partition_value(request->layout, fields[i].name), why);
    }
    return ok && ((made->values = mr_builder_take(made->builder)) != NULL || fail_memory(why));
}

static bool read_rows(const table_request *request, table_sink *sink, failure *why)
{
    const mr_schema *schema = request->schema;
    parquet_request wanted = {request->source->path, schema, request->range.start,
                              request->range.end,
                              max_u64(2 * request->options->record_limit, LEAST_PAGE_MEMORY)};
    partition_columns partitions = {0};
    mr_column *columns = array_new(schema->count, sizeof *columns, why);
    parquet_reader *reader = columns != NULL && make_partitions(request, &partitions, why)
                                 ? parquet_reader_open(&wanted, why)
                                 : NULL;
    bool ok = reader != NULL;
    while (ok) {
        uint64_t first_row;
        const mr_batch *batch = parquet_reader_next(reader, &first_row, why);
        ok = batch != NULL;
        if (!ok || batch->rows == 0) {
            break;
        }
        memcpy(columns, batch->columns, schema->count * sizeof *columns);
        for (size_t i = 0; i < partitions.schema.count; i++) {
            columns[partitions.places[i]] = partitions.values->columns[i];
        }
        table_rows rows = {.batch = &(mr_batch){schema, columns, batch->rows}, .offset = first_row};
        ok = sink->take(sink->context, &rows, why);
    }
    parquet_reader_close(reader);
    mr_builder_free(partitions.builder);
    free((mr_field *)partitions.schema.fields);
    free(partitions.places);
    free(columns);
    return ok;
}

const table_format PARQUET_FORMAT = {
    .name = "Parquet", .recognise = recognise, .probe = probe, .read = read_rows};
