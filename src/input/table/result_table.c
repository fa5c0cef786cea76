/* A result as the input of a job on tables. Pairs are the columns `keys` and `values`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/utf8.h"
#include "input/input_file.h"
#include "input/table/result_input.h"
#include "result/read/range.h"

static bool recognise(const table_options *given, const char *path, const mr_bytes *head)
{
    (void)given;
    return result_input_recognise(path, head);
}

static bool probe(const table_options *given, const table_source *source, table_probe *found,
                  failure *why)
{
    result *opened = result_input_open(source->path, &found->fingerprint, why);
    if (opened == NULL) {
        return result_input_blame(why);
    }
    result_schema schema = result_get_schema(opened);
    mr_field pair[2];
    mr_schema columns = schema_columns(&schema, pair);
    found->extent = result_row_count(opened);
    bool ok = true;
    for (size_t i = 0; ok && i < columns.count; i++) {
        mr_field field = columns.fields[i];
        const mr_field *declared = table_declared_field(given, field.name);
        /* Pairs do not tell text from other bytes. */
        if (!schema_is_table(&schema) && field.type == MR_BYTES &&
            (declared == NULL || declared->type != MR_BYTES)) {
            field.type = MR_TEXT;
        }
        field.descending = false;
        /* Text is also the type of a column that had no values to go by. */
        ok = found->extent == 0 && field.type == MR_TEXT
                 ? table_evidence_add(&found->evidence, mr_string(field.name), why) != NAME_ABSENT
                 : table_evidence_declare(&found->evidence, &field, source->path, why);
    }
    found->bytes = result_byte_count(opened);
    buffer_put_u64(&found->layout, found->fingerprint);
    result_close(opened);
    return ok && buffer_check(&found->layout, why);
}

typedef struct table_reading {
    const table_request *request;
    table_sink *sink;
    failure *why;
} table_reading;

static bool check_text(const table_reading *reading, const char *name, const mr_column *column,
                       size_t rows, uint64_t number)
{
    for (size_t row = 0; row < rows; row++) {
        mr_bytes text = mr_bytes_at(column, row);
        if (utf8_valid_prefix(text) < text.size) {
            return refuse(reading->why,
                          "%s, row %" PRIu64 ": the column %s is not UTF-8 text; read it with "
                          "--types %s=bytes",
                          reading->request->source->path, number + row + 1, name, name);
        }
    }
    return true;
}

static bool deliver_batch(void *context, const mr_batch *stored, uint64_t number)
{
    const table_reading *reading = context;
    mr_batch batch = {reading->request->schema, stored->columns, stored->rows};
    for (size_t i = 0; i < batch.schema->count; i++) {
        const mr_field *field = &batch.schema->fields[i];
        if (field->type != stored->schema->fields[i].type &&
            !check_text(reading, field->name, &batch.columns[i], batch.rows, number)) {
            return false;
        }
    }
    return reading->sink->take(reading->sink->context,
                               &(table_rows){.batch = &batch, .offset = number}, reading->why);
}

static bool find_columns(const result *opened, const mr_schema *wanted, size_t *indexes,
                         failure *why)
{
    result_schema schema = result_get_schema(opened);
    mr_field pair[2];
    mr_schema columns = schema_columns(&schema, pair);
    for (size_t i = 0; i < wanted->count; i++) {
        /* They mostly come in the file's order, which spares a wide table the search. */
        const char *name = wanted->fields[i].name;
        size_t next = i > 0 ? indexes[i - 1] + 1 : 0;
        bool is_next = next < columns.count && strcmp(columns.fields[next].name, name) == 0;
        indexes[i] = is_next ? next : schema_find(&columns, name);
        if (indexes[i] == columns.count) {
            return fail(why, "the result has no column %s", name);
        }
    }
    return true;
}

static bool read_range(const table_request *request, table_sink *sink, failure *why)
{
    const char *path = request->source->path;
    cursor probed = cursor_over(request->layout);
    uint64_t fingerprint = 0;
    result *opened = result_input_open(path, &fingerprint, why);
    size_t *indexes = array_new(request->schema->count, sizeof *indexes, why);
    row_range rows = {request->range.start, request->range.end};
    bool ok = opened != NULL && indexes != NULL &&
              (fingerprint == cursor_u64(&probed) ||
               input_file_refuse_changed(&(input_file){.path = (char *)path}, why)) &&
              find_columns(opened, request->schema, indexes, why) &&
              result_visit_batches(opened, rows, indexes, request->schema->count, deliver_batch,
                                   &(table_reading){request, sink, why}, why);
    free(indexes);
    result_close(opened);
    return ok && !failure_is_set(why);
}

const table_format RESULT_TABLE_FORMAT = {
    .name = "result", .recognise = recognise, .probe = probe, .read = read_range};
