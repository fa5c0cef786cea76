#include "result/array/array_rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "hdf5/array_file.h"
#include "record/cf_time.h"

enum {
    STEP_CELLS = 32 * BATCH_MOST_ROWS
};

/* An array, read a step at a time; a coordinate, held whole; or the index along an axis. */
typedef struct cell_column {
    h5_array array;
    bool is_tiled;
    checksum *sum;
    void *values;                      /* NULL for an index */
    uint64_t width;                    /* of strings, whose characters are the last dimension */
    uint64_t strides[MOST_DIMENSIONS]; /* in `values`, for each axis of the result */
    cf_units units;                    /* of a coordinate that holds times */
} cell_column;

typedef struct array_reader {
    batch_source source;
    const char *path;
    manifest described;
    h5_file *file;
    unsigned dimensions;
    uint64_t shape[MOST_DIMENSIONS];
    uint64_t cells;
    uint64_t next;
    uint64_t step_start;
    uint64_t step_end;
    bool checks; /* it began at the first row */
    mr_schema schema;
    mr_builder *builder;
    cell_column columns[];
} array_reader;

static const json_t *member_of(const array_reader *reader, const char *name)
{
    return json_object_get(reader->described.json, name);
}

static bool fail_to_match(const array_reader *reader, const char *name, failure *why)
{
    return fail(why, "%s is damaged: %s is not as it was written", reader->path, name);
}

static bool check_sum(const array_reader *reader, const char *name, const cell_column *column,
                      failure *why)
{
    const char *digits = json_string_value(json_object_get(member_of(reader, "checksums"), name));
    return (digits != NULL && strtoull(digits, NULL, 16) == checksum_value(column->sum)) ||
           fail_to_match(reader, name, why);
}

static bool read_values(cell_column *column, uint64_t first, uint64_t count, failure *why)
{
    if (!h5_array_read(&column->array, first, count, column->values, why)) {
        return false;
    }
    checksum_add(column->sum, column->values, count * h5_array_element_size(&column->array));
    return true;
}

static bool open_array(const array_reader *reader, const char *name, cell_column *column,
                       failure *why)
{
    column->sum = checksum_new(why);
    if (column->sum == NULL || !h5_array_open(&column->array, reader->file, name, why)) {
        return false;
    }
    uint64_t count = shape_volume(column->array.dimensions, column->array.shape);
    if (column->is_tiled ? count != reader->cells || column->array.element == MR_STRING
                         : count > h5_size(reader->file)) {
        return fail_to_match(reader, name, why);
    }
    count = column->is_tiled ? STEP_CELLS : count;
    column->values = array_new(count, h5_array_element_size(&column->array), why);
    return column->values != NULL && (column->is_tiled || (read_values(column, 0, count, why) &&
                                                           check_sum(reader, name, column, why)));
}

static void close_column(cell_column *column)
{
    h5_array_close(&column->array, &(failure){0});
    checksum_free(column->sum);
    free(column->values);
}

static bool read_time_units(const array_reader *reader, const char *name, cell_column *column,
                            failure *why)
{
    buffer units = {0};
    buffer calendar = {0};
    bool ok = h5_array_get_text(&column->array, "units", &units, why) &&
              h5_array_get_text(&column->array, "calendar", &calendar, why);
    buffer_append(&units, "", 1);
    buffer_append(&calendar, "", 1);
    ok =
        ok && buffer_check(&units, why) && buffer_check(&calendar, why) &&
        cf_units_parse(units.data, calendar.size > 1 ? calendar.data : NULL, &column->units, why) &&
        (column->units.is_time || fail_to_match(reader, name, why));
    buffer_free(&units);
    buffer_free(&calendar);
    return ok;
}

static bool open_coordinate(const array_reader *reader, const mr_field *field, const json_t *axes,
                            cell_column *column, failure *why)
{
    if (!open_array(reader, field->name, column, why)) {
        return false;
    }
    size_t dimensions = json_array_size(axes);
    bool has_strings = column->array.element == MR_STRING;
    bool ok = dimensions + has_strings == column->array.dimensions;
    uint64_t stride = column->width = ok && has_strings ? column->array.shape[dimensions] : 1;
    for (size_t i = dimensions; ok && i-- > 0;) {
        uint64_t axis = (uint64_t)json_integer_value(json_array_get(axes, i));
        ok = axis < reader->dimensions && reader->shape[axis] == column->array.shape[i];
        column->strides[ok ? axis : 0] += stride;
        stride *= column->array.shape[i];
    }
    return (ok || fail_to_match(reader, field->name, why)) &&
           (field->type != MR_TEXT || has_strings ||
            read_time_units(reader, field->name, column, why));
}

/* The columns are the dimensions, other coordinates, and the arrays. */
static bool open_column(const array_reader *reader, size_t number, cell_column *column,
                        failure *why)
{
    const mr_schema *all = &reader->described.schema.table;
    const mr_field *field = &all->fields[number];
    const json_t *axes = json_object_get(member_of(reader, "coordinates"), field->name);
    if (axes != NULL) {
        return open_coordinate(reader, field, axes, column, why);
    }
    if (number < reader->dimensions) {
        column->strides[number] = 1;
        return true;
    }
    column->is_tiled = true;
    return open_array(reader, field->name, column, why);
}

/* Bounds, edges and the like are in no row. */
static bool check_other_arrays(const array_reader *reader, failure *why)
{
    const mr_schema *all = &reader->described.schema.table;
    json_t *sums = (json_t *)member_of(reader, "checksums");
    bool ok = true;
    for (void *at = json_object_iter(sums); ok && at != NULL;
         at = json_object_iter_next(sums, at)) {
        cell_column other = {0};
        const char *name = json_object_iter_key(at);
        ok = schema_find(all, name) < all->count || open_array(reader, name, &other, why);
        close_column(&other);
    }
    return ok;
}

/* As text, since the 30th of February is no timestamp. */
static void add_time(mr_builder *builder, size_t number, const cf_units *units, long double value)
{
    cf_instant instant;
    if (!cf_units_instant(units, value, &instant)) {
        mr_builder_add(builder, number, mr_no_value());
        return;
    }
    char text[64];
    mr_time time = cf_calendar_time(units->calendar, instant);
    int microseconds = (int)((instant % 1000000 + 1000000) % 1000000);
    snprintf(text, sizeof text, "%04d-%02d-%02d %02d:%02d:%02d.%06d", time.year, time.month,
             time.day, time.hour, time.minute, time.second, microseconds);
    mr_builder_add(builder, number,
                   mr_bytes_of(text, microseconds != 0 ? strlen(text) : strcspn(text, ".")));
}

static void add_value(array_reader *reader, size_t number, uint64_t at)
{
    const cell_column *column = &reader->columns[number];
    mr_element element = column->array.element;
    long double exact = column->values == NULL ? (long double)at
                        : element == MR_STRING ? 0
                                               : element_at(element, column->values, at);
    if (isnan(exact)) {
        mr_builder_add(reader->builder, number, mr_no_value());
    } else if (element == MR_STRING && column->values != NULL) {
        const char *text = (const char *)column->values + at;
        mr_builder_add(reader->builder, number, mr_bytes_of(text, strnlen(text, column->width)));
    } else if (column->units.is_time) {
        add_time(reader->builder, number, &column->units, exact);
    } else if (reader->schema.fields[number].type == MR_INT64) {
        mr_builder_add(reader->builder, number, mr_bytes_of(&(int64_t){(int64_t)exact}, 8));
    } else {
        mr_builder_add(reader->builder, number, mr_bytes_of(&(double){(double)exact}, 8));
    }
}

static void add_rows(array_reader *reader, size_t number, size_t rows)
{
    const cell_column *column = &reader->columns[number];
    uint64_t index[MOST_DIMENSIONS];
    uint64_t at = 0;
    uint64_t rest = reader->next;
    for (unsigned i = reader->dimensions; i-- > 0; rest /= reader->shape[i]) {
        index[i] = rest % reader->shape[i];
        at += index[i] * column->strides[i];
    }
    for (size_t row = 0; row < rows; row++) {
        add_value(reader, number, column->is_tiled ? reader->next - reader->step_start + row : at);
        for (unsigned i = reader->dimensions; i-- > 0; index[i] = 0) {
            at += column->strides[i];
            if (++index[i] < reader->shape[i]) {
                break;
            }
            at -= index[i] * column->strides[i];
        }
    }
}

static bool read_step(array_reader *reader, failure *why)
{
    reader->step_start = reader->next;
    reader->step_end = min_u64(reader->next + STEP_CELLS, reader->cells);
    bool ok = true;
    for (size_t i = 0; ok && i < reader->schema.count; i++) {
        cell_column *column = &reader->columns[i];
        ok = !column->is_tiled ||
             (read_values(column, reader->next, reader->step_end - reader->next, why) &&
              (reader->step_end < reader->cells || !reader->checks ||
               check_sum(reader, reader->schema.fields[i].name, column, why)));
    }
    return ok;
}

static const mr_batch *next_batch(batch_source *source, failure *why)
{
    array_reader *reader = (array_reader *)source;
    if (reader->next >= reader->cells ||
        (reader->next >= reader->step_end && !read_step(reader, why))) {
        return NULL;
    }
    size_t rows = min_u64(reader->step_end - reader->next, BATCH_MOST_ROWS);
    for (size_t i = 0; i < reader->schema.count; i++) {
        add_rows(reader, i, rows);
    }
    reader->next += rows;
    if (mr_builder_take(reader->builder) == NULL) {
        fail_memory(why);
        return NULL;
    }
    reader->builder->batch.rows = rows; /* also without columns */
    return &reader->builder->batch;
}

static void free_reader(batch_source *source)
{
    array_reader *reader = (array_reader *)source;
    for (size_t i = 0; i < reader->schema.count; i++) {
        close_column(&reader->columns[i]);
    }
    mr_builder_free(reader->builder);
    h5_close(reader->file);
    manifest_free(&reader->described);
    free((void *)reader->schema.fields);
    free(reader);
}

static bool read_shape(array_reader *reader, const part_file *part, failure *why)
{
    json_t *sizes = (json_t *)member_of(reader, "dimensions");
    for (void *at = json_object_iter(sizes); at != NULL && reader->dimensions < MOST_DIMENSIONS;
         at = json_object_iter_next(sizes, at)) {
        reader->shape[reader->dimensions++] =
            (uint64_t)json_integer_value(json_object_iter_value(at));
    }
    reader->cells = shape_volume(reader->dimensions, reader->shape);
    return (reader->cells == part->summary.rows &&
            schema_equal(&reader->described.schema.table, &part->schema.table)) ||
           fail_to_match(reader, "its manifest", why);
}

batch_source *array_rows_open(const part_file *part, const part_selection *wanted, failure *why)
{
    size_t count = wanted->columns != NULL ? wanted->count : part->schema.table.count;
    array_reader *reader = array_new(1, sizeof *reader + count * sizeof(cell_column), why);
    if (reader == NULL) {
        return NULL;
    }
    mr_field *fields = array_new(count, sizeof *fields, why);
    *reader = (array_reader){.source = {next_batch, free_reader},
                             .path = part->path,
                             .next = wanted->first_row,
                             .checks = wanted->first_row == 0,
                             .schema = {fields, count, 0}};
    bool ok = fields != NULL && hdf5_read_manifest(part->path, &reader->described, why) &&
              read_shape(reader, part, why) && (reader->file = h5_open(part->path, why)) != NULL &&
              (!reader->checks || check_other_arrays(reader, why));
    for (size_t i = 0; ok && i < count; i++) {
        size_t number = wanted->columns != NULL ? wanted->columns[i] : i;
        fields[i] = part->schema.table.fields[number];
        ok = open_column(reader, number, &reader->columns[i], why);
    }
    reader->builder = ok ? mr_builder_new(&reader->schema) : NULL;
    if (reader->builder == NULL) {
        fail_memory(why);
        free_reader(&reader->source);
        return NULL;
    }
    return &reader->source;
}
