/* What the formats share: declared types, messages and delivery. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "input/parser/table_value.h"

static bool parse_type(const char *text, mr_field *field)
{
    static const mr_field TYPES[] = {{.name = "int64", .type = MR_INT64},
                                     {.name = "double", .type = MR_DOUBLE},
                                     {.name = "text", .type = MR_TEXT},
                                     {.name = "bytes", .type = MR_BYTES},
                                     {.name = "bool", .type = MR_BOOL},
                                     {.name = "date", .type = MR_DATE},
                                     {.name = "timestamp", .type = MR_TIMESTAMP},
                                     {.name = "timestamptz", .type = MR_TIMESTAMP, .utc = true}};
    size_t size = strcspn(text, "[");
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (!mr_equal(mr_bytes_of(text, size), mr_string(TYPES[i].name))) {
            continue;
        }
        field->type = TYPES[i].type;
        field->utc = TYPES[i].utc;
        if (text[size] == '\0') {
            return true;
        }
        char *end = NULL;
        unsigned long length = strtoul(text + size + 1, &end, 10);
        field->length = (uint32_t)length;
        return (field->type == MR_INT64 || field->type == MR_DOUBLE) && length > 0 &&
               length <= TABLE_LONGEST_VECTOR && strcmp(end, "]") == 0;
    }
    return false;
}

static char *trim_in_place(char *text)
{
    mr_bytes kept = trim_spaces(mr_string(text));
    text += kept.data - text;
    text[kept.size] = '\0';
    return text;
}

bool table_types_parse(const char *list, mr_schema *types, failure *why)
{
    size_t size = strlen(list) + 1;
    size_t count = 1;
    for (const char *at = list; *at != '\0'; at++) {
        count += *at == ',';
    }
    mr_field *fields = array_new(count * sizeof *fields + size, 1, why);
    if (fields == NULL) {
        return false;
    }
    char *rest = memcpy(fields + count, list, size);
    for (size_t i = 0; i < count; i++) {
        char *item = strsep(&rest, ",");
        char *equals = strrchr(item, '=');
        if (equals == NULL || !parse_type(trim_in_place(equals + 1), &fields[i])) {
            refuse(why,
                   "--types: '%s' is not COLUMN=TYPE, where TYPE is int64, double, text, bytes, "
                   "bool, date, timestamp, timestamptz, int64[N] or double[N]",
                   item);
            free(fields);
            return false;
        }
        *equals = '\0';
        fields[i].name = trim_in_place(item);
        fields[i].nullable = true;
    }
    *types = (mr_schema){fields, count, 0};
    return true;
}

const mr_field *table_declared_field(const table_options *options, const char *name)
{
    static const mr_field TEXT = {.name = "", .type = MR_TEXT, .nullable = true};
    if (options->text_column != NULL && strcmp(options->text_column, name) == 0) {
        return &TEXT;
    }
    for (size_t i = options->types.count; i-- > 0;) {
        if (strcmp(options->types.fields[i].name, name) == 0) {
            return &options->types.fields[i];
        }
    }
    return NULL;
}

size_t table_find_column(const table_request *request, const name_index *in_file, const char *name)
{
    size_t at = name_index_match(in_file, mr_string(name));
    const char *found = at != NAME_ABSENT ? in_file->names[at].data : name;
    bool is_another = request->known != NULL && strcmp(found, name) != 0 &&
                      table_evidence_find(request->known, found) != NULL;
    return is_another ? NAME_ABSENT : at;
}

mr_field table_column_field(const table_options *options, const column_evidence *column)
{
    const mr_field *declared = table_declared_field(options, column->name);
    mr_field field = declared != NULL ? *declared : column->declared.field;
    field.type = declared != NULL ? declared->type : column_type(column);
    field.name = column->name;
    field.nullable = true;
    return field;
}

column_target column_target_of(const table_request *request, mr_builder *builder, size_t column,
                               number_style style)
{
    const mr_field *field = &request->schema->fields[column];
    const column_evidence *known =
        request->known != NULL ? table_evidence_find(request->known, field->name) : NULL;
    bool declared = table_declared_field(request->options, field->name) != NULL ||
                    (known != NULL && known->declared.path != NULL && field->type != MR_INT64);
    column_target target = {builder, column, field, style, declared, false};
    if (request->guess != NULL && field->type == MR_TEXT && !declared) {
        const column_evidence *seen = table_evidence_find(request->guess, field->name);
        target.unproven =
            seen == NULL || (column_type(seen) == MR_TEXT && column_witness(seen) == NULL);
    }
    return target;
}

bool refuse_at(const table_request *request, table_window *window, uint64_t offset, failure *why,
               const char *format, ...)
{
    if (failure_is_set(why)) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(why, MR_REFUSED, format, arguments);
    va_end(arguments);
    /* Finding the line takes a pass over the file, and nobody sees the refusal of a guess. */
    uint64_t line = request->guess == NULL ? table_window_line(window, offset) : 0;
    return line > 0 ? fail_within(why, "%s, line %" PRIu64, window->source->path, line)
                    : fail_within(why, "%s, byte %" PRIu64, window->source->path, offset);
}

bool refuse_value(const table_request *request, table_window *window, uint64_t offset,
                  const char *column, mr_bytes value, const char *problem, failure *why)
{
    char excerpt[EXCERPT_SIZE];
    return refuse_at(request, window, offset, why, "'%s' in column '%s' %s",
                     value_excerpt(value, excerpt), column, problem);
}

bool table_skip_row(const table_request *request, uint64_t offset, uint64_t *skipped)
{
    if (*skipped == request->options->most_bad_rows) {
        return false;
    }
    ++*skipped;
    char topic[PATH_MAX + 32];
    snprintf(topic, sizeof topic, "%s:%" PRIu64, request->source->path, offset);
    note(request->notes, NOTE_SKIPPED_RECORD, topic, "skipped a malformed row: %s, offset %" PRIu64,
         request->source->path, offset);
    return true;
}

bool table_check_width(const table_options *options, size_t columns, size_t stored, failure *why)
{
    enum {
        COLUMN_SIZE = 3 * KIB,
        STORED_COLUMN_SIZE = 16 * KIB,
        ALWAYS_ALLOWED = 16 * MIB
    };
    uint64_t size = (uint64_t)columns * COLUMN_SIZE + (uint64_t)stored * STORED_COLUMN_SIZE;
    uint64_t needed = 8 * (size - min_u64(size, ALWAYS_ALLOWED));
    return options->memory == 0 || needed <= options->memory ||
           refuse(why, "a table of %zu columns needs --memory %zuM or more", columns,
                  (size_t)divide_up(needed, MIB));
}

size_t table_record_limit(const table_options *options)
{
    return min_u64(options->record_limit, 1 << 30);
}

bool deliver_rows(mr_builder *builder, size_t count, table_rows rows, table_sink *sink,
                  failure *why)
{
    const mr_batch *taken = mr_builder_take(builder);
    if (taken == NULL) {
        return fail_memory(why);
    }
    mr_batch batch = {taken->schema, taken->columns, count};
    rows.batch = &batch;
    return sink->take(sink->context, &rows, why);
}
