/* Reading a part of CSV, TSV or JSON Lines with columns, through the parsers that read input. */
#include <stdlib.h>

#include "base/array.h"
#include "input/parser/csv_syntax.h"
#include "input/parser/known_table.h"
#include "result/read/part_stream.h"
#include "result/text_dialect.h"

typedef struct table_text_reader {
    batch_source source;
    part_file part;
    mr_field pair[2];
    mr_schema columns;
    mr_batch batch;
    uint64_t rows;

    part_stream *stream;
    table_source text;
    table_options options; /* its types are the columns as they are parsed */
    table_request request;
    batch_source *parsed;

    /* Only where some column is parsed as text or bytes, and is something else. */
    mr_builder *converted;
    buffer unquoted;
} table_text_reader;

/* Undoes spreadsheet_append_protected. */
static mr_bytes unprotect(table_text_reader *reader, mr_bytes cell)
{
    if (cell.size > 0 && cell.data[0] == '\'') {
        return mr_bytes_of(cell.data + 1, cell.size - 1);
    }
    char *plain =
        cell.size > 3 && cell.data[0] == '=' ? buffer_reserve(&reader->unquoted, cell.size) : NULL;
    return plain != NULL
               ? mr_bytes_of(plain, csv_unescape(mr_bytes_of(cell.data + 2, cell.size - 3), plain))
               : cell;
}

static bool convert_cell(table_text_reader *reader, const mr_batch *batch, size_t column,
                         size_t row)
{
    const mr_field *field = &reader->columns.fields[column];
    const mr_field *parsed = &batch->schema->fields[column];
    mr_bytes value = mr_value_at(parsed, &batch->columns[column], row);
    parsed_number number;
    if (value.data != NULL && field_is_variable(parsed)) {
        value = reader->part.stored.spreadsheet ? unprotect(reader, value) : value;
        if (type_is_number(field->type)) {
            value_kind kind = classify_value(value, NUMBERS_POINT, true, &number);
            if (kind != VALUE_INTEGER && (kind != VALUE_DOUBLE || field->type != MR_DOUBLE)) {
                return false;
            }
            value = mr_bytes_of(field->type == MR_INT64 ? (void *)&number.integer : &number.real,
                                sizeof(int64_t));
        } else if (field->type > 0 && value.size != field_width(field)) {
            return false;
        }
    }
    mr_builder_add(reader->converted, column, value);
    return true;
}

static bool fail_damaged(const table_text_reader *reader, size_t row, failure *why)
{
    return fail(why, "%s is damaged at row %ju", reader->part.path,
                (uintmax_t)(reader->rows + row + 1));
}

static const mr_batch *convert_batch(table_text_reader *reader, const mr_batch *batch, failure *why)
{
    for (size_t column = 0; column < reader->columns.count; column++) {
        for (size_t row = 0; row < batch->rows; row++) {
            if (!convert_cell(reader, batch, column, row)) {
                fail_damaged(reader, row, why);
                return NULL;
            }
        }
    }
    batch = reader->unquoted.failed ? NULL : mr_builder_take(reader->converted);
    if (batch == NULL) {
        fail_memory(why);
    }
    return batch;
}

static const mr_batch *next_batch(batch_source *source, failure *why)
{
    table_text_reader *reader = (table_text_reader *)source;
    const mr_batch *batch = reader->parsed->next(reader->parsed, why);
    if (batch != NULL && reader->converted != NULL) {
        batch = convert_batch(reader, batch, why);
    }
    if (batch != NULL) {
        reader->rows += batch->rows;
        reader->batch = (mr_batch){&reader->columns, batch->columns, batch->rows};
        return &reader->batch;
    }
    if (why->status == MR_REFUSED) {
        why->status = MR_FAILED;
        fail_within(why, "%s is damaged", reader->part.path);
    } else if (reader->rows != reader->part.summary.rows) {
        fail_damaged(reader, 0, why);
    }
    return NULL;
}

static void free_reader(batch_source *source)
{
    table_text_reader *reader = (table_text_reader *)source;
    batch_source_free(reader->parsed);
    part_stream_close(reader->stream);
    mr_builder_free(reader->converted);
    buffer_free(&reader->unquoted);
    free((void *)reader->options.types.fields);
    free(reader);
}

static bool declare_columns(table_text_reader *reader, failure *why)
{
    mr_field *fields = array_new(reader->columns.count, sizeof *fields, why);
    if (fields == NULL) {
        return false;
    }
    reader->options.types = (mr_schema){fields, reader->columns.count, 0};
    bool converts = reader->part.stored.spreadsheet;
    for (size_t i = 0; i < reader->columns.count; i++) {
        mr_field *field = &fields[i];
        *field = reader->columns.fields[i];
        field->nullable = true;
        if (field->type > 0 || (reader->part.stored.spreadsheet && type_is_number(field->type) &&
                                field->length == 0)) {
            field->type = MR_BYTES;
            converts = true;
        }
    }
    return !converts || (reader->converted = mr_builder_new(&reader->columns)) != NULL ||
           fail_memory(why);
}

static bool read_text(void *stream, char *into, size_t size, size_t *got, failure *why)
{
    return part_stream_read(stream, into, size, got, why);
}

batch_source *table_text_reader_open(const part_file *part, failure *why)
{
    table_text_reader *reader = array_new(1, sizeof *reader, why);
    if (reader == NULL) {
        return NULL;
    }
    char separator = text_dialect_of(&part->schema, part->stored, OUTPUT_FOLDER).separator;
    reader->source = (batch_source){next_batch, free_reader};
    reader->part = *part;
    reader->columns = schema_columns(&part->schema, reader->pair);
    reader->stream = part_stream_open(&reader->part, why);
    reader->text = (table_source){.path = part->path, .context = reader->stream, .read = read_text};
    reader->options = (table_options){.separator = separator,
                                      .record_limit = max_u64(part->summary.largest_row, 16 * MIB)};
    reader->request = (table_request){.options = &reader->options,
                                      .source = &reader->text,
                                      .range = {.end = UINT64_MAX},
                                      .schema = &reader->options.types};
    if (reader->stream != NULL && declare_columns(reader, why)) {
        reader->parsed =
            (separator != 0 ? csv_read_known : jsonl_read_known)(&reader->request, why);
    }
    if (reader->parsed == NULL) {
        free_reader(&reader->source);
        return NULL;
    }
    return &reader->source;
}
