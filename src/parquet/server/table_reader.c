#include "parquet/server/table_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/copy.h"
#include "base/utf8.h"
#include "parquet/server/convert.h"
#include "record/batch.h"

enum {
    MOST_ROWS = 16 * BATCH_MOST_ROWS,
    MOST_CHUNKED_VALUES = 64 * 1024 /* of all columns */
};

typedef struct column_reader {
    const mr_field *field;
    const stored_column *stored; /* NULL if all rows are null */
    value_chunk chunk;
    size_t level; /* the next in the chunk */
    size_t value;
} column_reader;

struct table_reader {
    library_input *input;
    stored_table table;
    mr_builder *builder;
    size_t group; /* the next to start */
    size_t end_group;
    uint64_t row;
    uint64_t group_end;
    size_t count;
    column_reader columns[];
};

static bool refuse_damaged(const column_reader *column, failure *why)
{
    return refuse(why, "it is damaged: column \"%s\" does not have one value for each row",
                  column->field->name);
}

static bool refuse_row(const column_reader *column, uint64_t row, const char *problem, failure *why)
{
    return refuse(why, "row %" PRIu64 ": column \"%s\" %s", row + 1, column->field->name, problem);
}

static size_t first_group_from(const stored_table *table, uint64_t row)
{
    size_t group = 0;
    while (group < table->group_count && table->group_starts[group] < row) {
        group++;
    }
    return group;
}

static bool open_column(table_reader *reader, column_reader *column, failure *why)
{
    const stored_column *stored = NULL;
    for (size_t i = 0; i < reader->table.count; i++) {
        if (strcmp(reader->table.columns[i].name, column->field->name) == 0) {
            if (stored != NULL) {
                return refuse(why, "it has two columns named \"%s\"", stored->name);
            }
            stored = &reader->table.columns[i];
        }
    }
    if (stored == NULL || (stored->logical == LOGICAL_NULL && !stored->is_list)) {
        return true;
    }
    column->stored = stored;
    value_chunk *chunk = &column->chunk;
    chunk->capacity = max_u64(min_u64(MOST_CHUNKED_VALUES / reader->count, BATCH_MOST_ROWS), 16);
    chunk->values = array_new(chunk->capacity, sizeof(stored_bytes) + 2 * sizeof(int16_t), why);
    if (chunk->values == NULL) {
        return false;
    }
    chunk->definitions = (int16_t *)((stored_bytes *)chunk->values + chunk->capacity);
    chunk->repetitions = chunk->definitions + chunk->capacity;
    return convert_check(stored, column->field, why);
}

table_reader *table_reader_open(int fd, const parquet_request *request, failure *why)
{
    const mr_schema *schema = request->schema;
    table_reader *reader =
        array_new(1, sizeof *reader + schema->count * sizeof(column_reader), why);
    if (reader == NULL) {
        close(fd);
        return NULL;
    }
    reader->count = schema->count;
    reader->builder = mr_builder_new(schema);
    reader->input = library_open(fd, request->memory, &reader->table, why);
    bool ok = reader->input != NULL && (reader->builder != NULL || fail_memory(why));
    for (size_t i = 0; ok && i < schema->count; i++) {
        reader->columns[i].field = &schema->fields[i];
        ok = open_column(reader, &reader->columns[i], why);
    }
    if (!ok) {
        table_reader_close(reader);
        return NULL;
    }
    reader->group = first_group_from(&reader->table, request->start);
    reader->end_group = first_group_from(&reader->table, request->end);
    reader->row = reader->group_end = reader->table.group_starts[reader->group];
    return reader;
}

void table_reader_close(table_reader *reader)
{
    if (reader != NULL) {
        for (size_t i = 0; i < reader->count; i++) {
            free(reader->columns[i].chunk.values);
        }
        library_close_input(reader->input);
        mr_builder_free(reader->builder);
        free(reader);
    }
}

static bool has_value(const column_reader *column, size_t level)
{
    return column->chunk.definitions[level] == column->stored->value_level;
}

/* Leaves the chunk empty only at the end of the row group. */
static bool refill(table_reader *reader, column_reader *column, failure *why)
{
    value_chunk *chunk = &column->chunk;
    if (column->level < chunk->level_count) {
        return true;
    }
    column->level = column->value = 0;
    if (!library_read(reader->input, column->stored->leaf, chunk, why)) {
        return false;
    }
    size_t values = 0;
    for (size_t i = 0; i < chunk->level_count; i++) {
        values += has_value(column, i);
    }
    return values == chunk->value_count || refuse_damaged(column, why);
}

/* Lowers `rows` to what the column has at hand, and to what fits in its share of a batch. */
static bool limit_rows(table_reader *reader, column_reader *column, size_t *rows, failure *why)
{
    size_t share = BATCH_MOST_BYTES / min_u64(reader->count, 16);
    *rows = min_u64(*rows, share / max_u64(field_width(column->field), 1) + 1);
    if (column->stored == NULL || column->stored->is_list) {
        return true;
    }
    if (!refill(reader, column, why)) {
        return false;
    }
    *rows = min_u64(*rows, column->chunk.level_count - column->level);
    if (column->stored->physical == PHYSICAL_BYTES) {
        const stored_bytes *value = (stored_bytes *)column->chunk.values + column->value;
        size_t fitting = 0;
        for (size_t bytes = 0; fitting < *rows && bytes < share; fitting++) {
            bytes += has_value(column, column->level + fitting) ? value++->size : 0;
        }
        *rows = fitting;
    }
    return *rows > 0 || refuse_damaged(column, why);
}

static bool is_ascii(mr_bytes text)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        bits |= (uint8_t)text.data[i];
    }
    return bits < 0x80;
}

static bool add_variable(table_reader *reader, size_t at, size_t rows, failure *why)
{
    column_reader *column = &reader->columns[at];
    for (size_t i = 0; i < rows; i++) {
        char room[CONVERT_ROOM];
        mr_bytes value = mr_no_value();
        if (has_value(column, column->level++)) {
            value = convert_variable(column->stored, column->chunk.values, column->value++, room);
            if (value.data == NULL) {
                return refuse_row(column, reader->row + i, "has a decimal that is too long", why);
            }
            if (column->field->type == MR_TEXT && !is_ascii(value) &&
                utf8_valid_prefix(value) < value.size) {
                return refuse_row(column, reader->row + i,
                                  "is not UTF-8; --types can read the column as bytes", why);
            }
        }
        mr_builder_add(reader->builder, at, value);
    }
    return true;
}

static bool add_fixed(table_reader *reader, size_t at, size_t rows, failure *why)
{
    column_reader *column = &reader->columns[at];
    size_t width = field_width(column->field);
    size_t first = reader->builder->columns[at].rows;
    char *out = builder_extend(reader->builder, at, rows);
    if (out == NULL) {
        return fail_memory(why);
    }
    bool no_nulls = column->chunk.value_count == column->chunk.level_count;
    for (size_t row = 0; row < rows;) {
        size_t run = no_nulls ? rows : 0;
        while (row + run < rows && has_value(column, column->level + row + run)) {
            run++;
        }
        const char *problem = NULL;
        row += convert_fixed(column->stored, column->field->type, column->chunk.values,
                             column->value, run, out + row * width, &problem);
        if (problem != NULL) {
            return refuse_row(column, reader->row + row, problem, why);
        }
        column->value += run;
        if (row < rows) {
            memset(out + row * width, 0, width);
            builder_set_null(reader->builder, at, first + row++);
        }
    }
    column->level += rows;
    return true;
}

static bool add_vector(table_reader *reader, size_t at, uint64_t row, failure *why)
{
    column_reader *column = &reader->columns[at];
    const value_chunk *chunk = &column->chunk;
    if (!refill(reader, column, why) || (chunk->level_count == 0 && !refuse_damaged(column, why))) {
        return false;
    }
    if (chunk->definitions[column->level] < column->stored->list_level) {
        column->level++;
        mr_builder_add(reader->builder, at, mr_no_value());
        return true;
    }
    int64_t *out = builder_extend(reader->builder, at, 1);
    if (out == NULL) {
        return fail_memory(why);
    }
    const char *problem = NULL;
    size_t length = 0;
    do {
        if (length == column->field->length ||
            chunk->definitions[column->level] == column->stored->list_level) {
            length = 0;
            break;
        }
        if (!has_value(column, column->level++)) {
            return refuse_row(column, row, "has a null within a vector", why);
        }
        convert_fixed(column->stored, column->field->type, chunk->values, column->value++, 1,
                      out + length++, &problem);
        if (!refill(reader, column, why)) {
            return false;
        }
    } while (problem == NULL && chunk->level_count > 0 && chunk->repetitions[column->level] != 0);
    if (problem == NULL && length != column->field->length) {
        problem = "has a list of another length than its vectors";
    }
    return problem == NULL || refuse_row(column, row, problem, why);
}

static bool add_rows(table_reader *reader, size_t at, size_t rows, failure *why)
{
    const column_reader *column = &reader->columns[at];
    if (column->stored != NULL && !column->stored->is_list) {
        return field_is_variable(column->field) ? add_variable(reader, at, rows, why)
                                                : add_fixed(reader, at, rows, why);
    }
    for (size_t i = 0; i < rows; i++) {
        if (column->stored == NULL) {
            mr_builder_add(reader->builder, at, mr_no_value());
        } else if (!add_vector(reader, at, reader->row + i, why)) {
            return false;
        }
    }
    return true;
}

static bool check_group_ended(table_reader *reader, failure *why)
{
    for (size_t i = 0; i < reader->count; i++) {
        column_reader *column = &reader->columns[i];
        if (column->stored != NULL &&
            (!refill(reader, column, why) ||
             (column->chunk.level_count > 0 && !refuse_damaged(column, why)))) {
            return false;
        }
    }
    return true;
}

static bool read_rows(table_reader *reader, size_t rows, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < reader->count; i++) {
        ok = limit_rows(reader, &reader->columns[i], &rows, why);
    }
    for (size_t i = 0; ok && i < reader->count; i++) {
        ok = add_rows(reader, i, rows, why);
    }
    reader->row += rows;
    return ok && (reader->row < reader->group_end || check_group_ended(reader, why));
}

static size_t held_bytes(const table_reader *reader)
{
    size_t bytes = 0;
    for (size_t i = 0; i < reader->count; i++) {
        bytes += reader->builder->columns[i].data.size + reader->builder->columns[i].offsets.size;
    }
    return bytes;
}

bool table_reader_next(table_reader *reader, mr_batch *batch, uint64_t *first_row, failure *why)
{
    *first_row = reader->row;
    uint64_t end = reader->row + MOST_ROWS;
    bool ok = true;
    while (ok && reader->row < end && held_bytes(reader) < BATCH_MOST_BYTES) {
        if (reader->row < reader->group_end) {
            ok = read_rows(reader, min_u64(end, reader->group_end) - reader->row, why);
        } else if (reader->group < reader->end_group) {
            ok = library_start_group(reader->input, reader->group++, why);
            reader->group_end = reader->table.group_starts[reader->group];
        } else {
            break;
        }
    }
    const mr_batch *taken = ok ? mr_builder_take(reader->builder) : NULL;
    if (taken == NULL) {
        return fail_memory(why);
    }
    *batch = (mr_batch){taken->schema, taken->columns, reader->row - *first_row};
    return true;
}
