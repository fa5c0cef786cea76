#include "row_source.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/utf8.h"
#include "result/read/range.h"

enum {
    CHUNK_MOST_BYTES = 64 * MIB
};

row_source *row_source_open(const char *path, table_file_kind kind, size_t memory, failure *why)
{
    row_source *source = array_new(1, sizeof *source, why);
    if (source == NULL) {
        return NULL;
    }
    atomic_init(&source->references, 1);
    source->memory = memory;
    if (kind != NO_TABLE_FILE && (source->file = table_file_open(path, kind, why)) != NULL) {
        mr_schema columns = *table_file_columns(source->file);
        mr_field pair[2];
        if (kind == TABLE_FILE_OF_PAIRS && columns.count <= 2) {
            for (size_t i = 0; i < columns.count; i++) {
                pair[i] = columns.fields[i];
                pair[i].name = i == 0 ? "keys" : "values";
            }
            columns.fields = pair;
        }
        source->columns = schema_copy(&columns, why);
    } else if (kind == NO_TABLE_FILE && (source->stored = result_open(path, why)) != NULL) {
        result_schema schema = result_get_schema(source->stored);
        mr_field pair[2];
        mr_schema columns = schema_columns(&schema, pair);
        source->columns = schema_copy(&columns, why);
    }
    if (failure_is_set(why)) {
        row_source_release(source);
        return NULL;
    }
    return source;
}

void row_source_release(row_source *source)
{
    if (source != NULL && atomic_fetch_sub(&source->references, 1) == 1) {
        result_close(source->stored);
        table_file_close(source->file);
        free(source->columns);
        free(source);
    }
}

static bool is_text(const mr_field *field, const mr_column *column, size_t rows)
{
    mr_bytes first = mr_value_at(field, &(mr_column){NULL, column->offsets, column->data}, 0);
    mr_bytes all = mr_bytes_of(first.data, (size_t)(column->offsets[rows] - column->offsets[0]));
    bool splits_character = false;
    for (size_t row = 1; row < rows; row++) {
        size_t start = (size_t)(column->offsets[row] - column->offsets[0]);
        splits_character |= start < all.size && utf8_is_trailing(all.data[start]);
    }
    return !splits_character && utf8_valid_prefix(all) == all.size;
}

static bool note_text(void *context, const mr_batch *batch, uint64_t first_number)
{
    (void)first_number;
    bool *are_text = context;
    for (size_t i = 0; i < batch->schema->count; i++) {
        are_text[i] =
            are_text[i] && is_text(&batch->schema->fields[i], &batch->columns[i], batch->rows);
    }
    return are_text[0] || are_text[1];
}

static row_range all_rows(const row_source *source)
{
    return (row_range){0, result_row_count(source->stored)};
}

bool row_source_find_text(row_source *source, failure *why)
{
    if (source->stored == NULL || result_get_schema(source->stored).table.count > 0) {
        return true;
    }
    mr_field *fields = (mr_field *)source->columns->fields;
    bool are_text[2] = {fields[0].type == MR_BYTES,
                        source->columns->count > 1 && fields[1].type == MR_BYTES};
    if ((are_text[0] || are_text[1]) && !result_visit_batches(source->stored, all_rows(source),
                                                              NULL, 0, note_text, are_text, why)) {
        return false;
    }
    for (size_t i = 0; i < 2; i++) {
        if (are_text[i]) {
            fields[i].type = MR_TEXT;
        }
    }
    return true;
}

static bool ignore_batch(void *context, const mr_batch *batch, uint64_t first_number)
{
    (void)context;
    (void)batch;
    (void)first_number;
    return true;
}

/* Opening a column checks it if it is a coordinate, which costs far less than making its rows. */
bool row_source_check_arrays(const row_source *source, const size_t *columns, size_t count,
                             failure *why)
{
    batch_source_free(
        hdf5_batches_open(result_get_part(source->stored, 0), &(part_selection){0}, why));
    return !failure_is_set(why) && result_visit_batches(source->stored, all_rows(source), columns,
                                                        count, ignore_batch, NULL, why);
}

void chunk_column_free(chunk_column *column)
{
    if (column != NULL) {
        mr_builder_free(column->builder);
        free(column);
    }
}

static chunk_column *chunk_column_new(const mr_field *field, failure *why)
{
    chunk_column *column = array_new(1, sizeof *column, why);
    if (column != NULL) {
        column->field = *field;
        column->field.name = "";
        column->schema = (mr_schema){&column->field, 1, 0};
        column->builder = mr_builder_new(&column->schema);
    }
    return column;
}

chunk_reader *chunk_reader_new(row_source *source, const size_t *chosen, size_t count,
                               size_t most_rows)
{
    chunk_reader *reader = malloc(sizeof *reader + count * sizeof *chosen);
    if (reader != NULL) {
        atomic_fetch_add(&source->references, 1);
        *reader = (chunk_reader){source, (size_t *)(reader + 1), count, .most_rows = most_rows};
        memcpy(reader->chosen, chosen, count * sizeof *chosen);
    }
    return reader;
}

void chunk_reader_free(chunk_reader *reader)
{
    if (reader != NULL) {
        batch_source_free(reader->batches);
        row_source_release(reader->source);
        free(reader);
    }
}

static bool has_rows(chunk_reader *reader)
{
    if (reader->has_ended || (reader->batch != NULL && reader->used < reader->batch->rows)) {
        return !reader->has_ended;
    }
    const row_source *source = reader->source;
    if (reader->batches == NULL) {
        reader->batches =
            source->stored != NULL
                ? result_read_batches(source->stored, source->memory, NULL, &reader->why)
                : table_file_read(source->file, &reader->why);
    }
    reader->used = 0;
    reader->batch =
        reader->batches != NULL ? reader->batches->next(reader->batches, &reader->why) : NULL;
    if (reader->batch == NULL) {
        batch_source_free(reader->batches);
        reader->batches = NULL;
        reader->has_ended = true;
    }
    return !reader->has_ended;
}

/* Returns about how many bytes it took. */
static size_t take_rows(chunk_reader *reader, chunk_column **columns, size_t count)
{
    uint32_t rows[BATCH_MOST_ROWS];
    for (size_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)(reader->used + i);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const mr_column *from = &reader->batch->columns[reader->chosen[i]];
        mr_builder_gather(columns[i]->builder, 0, from, rows, count);
        bytes += field_is_variable(&columns[i]->field)
                     ? (size_t)(from->offsets[reader->used + count] - from->offsets[reader->used])
                     : count * field_width(&columns[i]->field);
    }
    reader->used += count;
    return bytes;
}

size_t chunk_reader_next(chunk_reader *reader, chunk_column **columns)
{
    failure *why = &reader->why;
    for (size_t i = 0; i < reader->count; i++) {
        columns[i] = chunk_column_new(&reader->source->columns->fields[reader->chosen[i]], why);
    }
    /* Looking ahead finds a wrong checksum before the last rows are given out. */
    size_t rows = 0;
    size_t bytes = 0;
    while (!failure_is_set(why) && has_rows(reader) && rows < reader->most_rows &&
           bytes < CHUNK_MOST_BYTES) {
        size_t count = min_u64(min_u64(reader->batch->rows - reader->used, BATCH_MOST_ROWS),
                               reader->most_rows - rows);
        bytes += take_rows(reader, columns, count);
        rows += count;
    }
    for (size_t i = 0; i < reader->count && !failure_is_set(why); i++) {
        const mr_batch *taken = mr_builder_take(columns[i]->builder);
        if (taken != NULL || fail_memory(why)) {
            columns[i]->values = taken->columns[0];
        }
    }
    rows = failure_is_set(why) ? 0 : rows;
    for (size_t i = 0; rows == 0 && i < reader->count; i++) {
        chunk_column_free(columns[i]);
    }
    return rows;
}
