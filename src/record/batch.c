#include "record/batch.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/copy.h"
#include "record/columns.h"

size_t field_width(const mr_field *field)
{
    switch (field->type) {
    case MR_BOOL:
        return 1;
    case MR_DATE:
        return sizeof(int32_t);
    case MR_INT64:
    case MR_DOUBLE:
    case MR_TIMESTAMP:
        return sizeof(int64_t) * max_u64(field->length, 1);
    default:
        return field->type > 0 ? (size_t)field->type : 0;
    }
}

mr_schema *schema_copy(const mr_schema *schema, failure *why)
{
    size_t size = sizeof *schema + schema->count * sizeof(mr_field);
    for (size_t i = 0; i < schema->count; i++) {
        size += strlen(schema->fields[i].name) + 1;
    }
    mr_schema *copy = array_new(size, 1, why);
    if (copy == NULL) {
        return NULL;
    }
    mr_field *fields = (mr_field *)(copy + 1);
    char *names = (char *)(fields + schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        fields[i] = schema->fields[i];
        fields[i].name = names;
        names = stpcpy(names, schema->fields[i].name) + 1;
    }
    *copy = (mr_schema){fields, schema->count, schema->key_count};
    return copy;
}

bool batch_check_types(const mr_batch *batch, const mr_schema *declared, const char *verb,
                       failure *why)
{
    if (batch->schema->count != declared->count) {
        return fail(why, "the job %s a batch of %zu columns, but declared %zu", verb,
                    batch->schema->count, declared->count);
    }
    for (size_t i = 0; i < declared->count; i++) {
        const mr_field *field = &declared->fields[i];
        const mr_field *given = &batch->schema->fields[i];
        if (given->type != field->type || given->length != field->length) {
            return fail(why, "the job %s the column %s as %s, but declared it %s", verb,
                        field->name, field_type_show(given).text, field_type_show(field).text);
        }
    }
    return true;
}

bool column_check_nulls(const mr_field *field, const mr_column *column, size_t rows, failure *why)
{
    for (size_t i = 0; !field->nullable && column->validity != NULL && i < rows; i++) {
        if (mr_is_null(column, i)) {
            return fail(why, "the column %s has a null, but is not declared nullable", field->name);
        }
    }
    return true;
}

mr_batch batch_slice(const mr_batch *batch, size_t first, size_t rows, mr_column *columns)
{
    for (size_t i = 0; i < batch->schema->count; i++) {
        const mr_field *field = &batch->schema->fields[i];
        mr_column column = batch->columns[i];
        column.validity = column.validity != NULL ? column.validity + first / 8 : NULL;
        if (field_is_variable(field)) {
            column.offsets += first;
            column.data = column.data != NULL ? column.data : "";
        } else {
            column.data = (const char *)column.data +
                          (field->type == MR_BOOL ? first / 8 : first * field_width(field));
        }
        columns[i] = column;
    }
    return (mr_batch){batch->schema, columns, rows};
}

mr_bytes mr_value_at(const mr_field *field, const mr_column *column, size_t row)
{
    if (mr_is_null(column, row)) {
        return mr_no_value();
    }
    if (field_is_variable(field)) {
        return column->data != NULL ? mr_bytes_at(column, row) : mr_string("");
    }
    if (field->type == MR_BOOL) {
        return mr_bytes_of(mr_bool_at(column, row) ? "\1" : "", 1);
    }
    size_t width = field_width(field);
    return mr_bytes_of((const char *)column->data + row * width, width);
}

mr_builder *mr_builder_new(const mr_schema *schema)
{
    size_t count = schema->count;
    mr_builder *builder =
        calloc(1, sizeof *builder + count * (sizeof(column_builder) + sizeof(mr_column)));
    if (builder != NULL) {
        builder->batch = (mr_batch){schema, (mr_column *)(builder->columns + count), 0};
    }
    return builder;
}

void mr_builder_free(mr_builder *builder)
{
    for (size_t i = 0; builder != NULL && i < builder->batch.schema->count; i++) {
        buffer_free(&builder->columns[i].data);
        buffer_free(&builder->columns[i].offsets);
        buffer_free(&builder->columns[i].validity);
    }
    free(builder);
}

void *builder_extend(mr_builder *builder, size_t column, size_t count)
{
    column_builder *to = &builder->columns[column];
    size_t size = count * field_width(&builder->batch.schema->fields[column]);
    char *room = buffer_reserve(&to->data, size + WIDE_COPY);
    builder->failed |= room == NULL;
    if (room != NULL) {
        to->data.size += size;
        to->rows += count;
    }
    return room;
}

static size_t text_size(const column_builder *column)
{
    return column->rows > 0 ? (size_t)((const int32_t *)(void *)column->offsets.data)[column->rows]
                            : 0;
}

text_room builder_extend_text(mr_builder *builder, size_t column, size_t count, size_t bytes)
{
    column_builder *to = &builder->columns[column];
    to->data.size = builder->failed ? 0 : text_size(to);
    if (builder->failed || bytes > INT32_MAX - to->data.size ||
        buffer_reserve(&to->data, bytes + WIDE_COPY) == NULL ||
        buffer_reserve(&to->offsets, (count + 1) * sizeof(int32_t)) == NULL) {
        builder->failed = true;
        return (text_room){0};
    }
    int32_t *offsets = (int32_t *)(void *)to->offsets.data;
    offsets[0] = 0;
    text_room room = {to->data.data, offsets + to->rows + 1};
    to->rows += count;
    to->offsets.size = (to->rows + 1) * sizeof(int32_t);
    return room;
}

static bool cover_rows(mr_builder *builder, buffer *validity, size_t rows)
{
    size_t size = divide_up(rows, 8);
    if (size > validity->size) {
        char *room = buffer_reserve(validity, size - validity->size);
        if (room == NULL) {
            builder->failed = true;
            return false;
        }
        memset(room, 0xff, size - validity->size);
        validity->size = size;
    }
    return true;
}

void builder_set_null(mr_builder *builder, size_t column, size_t row)
{
    buffer *validity = &builder->columns[column].validity;
    if (cover_rows(builder, validity, row + 1)) {
        ((uint8_t *)validity->data)[row / 8] &= (uint8_t) ~(1U << row % 8);
    }
}

void mr_builder_add(mr_builder *builder, size_t column, mr_bytes value)
{
    if (builder == NULL) {
        return;
    }
    const mr_field *field = &builder->batch.schema->fields[column];
    size_t row = builder->columns[column].rows;
    if (field_is_variable(field)) {
        size_t size = value.data != NULL ? value.size : 0;
        text_room room = builder_extend_text(builder, column, 1, size);
        if (room.data != NULL) {
            copy_field(room.data + room.ends[-1], value.data, size);
            room.ends[0] = room.ends[-1] + (int32_t)size;
        }
    } else {
        size_t width = field_width(field);
        char *room = builder_extend(builder, column, 1);
        if (room != NULL && value.data != NULL && value.size == width) {
            copy_field(room, value.data, width);
        } else if (room != NULL) {
            memset(room, 0, width);
            builder->failed |= value.data != NULL;
        }
    }
    if (value.data == NULL) {
        builder_set_null(builder, column, row);
    }
}

static void gather_text(mr_builder *builder, size_t column, const mr_column *from,
                        const uint32_t *rows, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += rows[i] != MR_NULL_ROW ? mr_bytes_at(from, rows[i]).size : 0;
    }
    text_room room = builder_extend_text(builder, column, count, bytes);
    if (room.data == NULL) {
        return;
    }
    int32_t end = room.ends[-1];
    for (size_t i = 0; i < count; i++) {
        if (rows[i] != MR_NULL_ROW) {
            mr_bytes value = mr_bytes_at(from, rows[i]);
            copy_field(room.data + end, value.data, value.size);
            end += (int32_t)value.size;
        }
        room.ends[i] = end;
    }
}

static ALWAYS_INLINE void gather_fixed(char *to, const mr_column *from, const uint32_t *rows,
                                       size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++, to += width) {
        if (rows[i] != MR_NULL_ROW) {
            memcpy(to, (const char *)from->data + rows[i] * width, width);
        } else {
            memset(to, 0, width);
        }
    }
}

void mr_builder_gather(mr_builder *builder, size_t column, const mr_column *from,
                       const uint32_t *rows, size_t count)
{
    if (builder == NULL) {
        return;
    }
    const mr_field *field = &builder->batch.schema->fields[column];
    size_t first = builder->columns[column].rows;
    char *to = NULL;
    if (field_is_variable(field)) {
        gather_text(builder, column, from, rows, count);
    } else if ((to = builder_extend(builder, column, count)) == NULL) {
        return;
    } else if (field->type == MR_BOOL) {
        for (size_t i = 0; i < count; i++) {
            to[i] = (char)(rows[i] != MR_NULL_ROW && mr_bool_at(from, rows[i]));
        }
    } else if (field_width(field) == sizeof(int64_t)) {
        gather_fixed(to, from, rows, count, sizeof(int64_t));
    } else {
        gather_fixed(to, from, rows, count, field_width(field));
    }
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == MR_NULL_ROW || mr_is_null(from, rows[i])) {
            builder_set_null(builder, column, first + i);
        }
    }
}

bool mr_builder_is_full(const mr_builder *builder)
{
    if (builder == NULL || builder->failed) {
        return true;
    }
    size_t bytes = 0;
    for (size_t i = 0; i < builder->batch.schema->count; i++) {
        const column_builder *column = &builder->columns[i];
        bytes += column->offsets.size > 0 ? text_size(column) : column->data.size;
        if (column->rows >= BATCH_MOST_ROWS) {
            return true;
        }
    }
    return bytes >= BATCH_MOST_BYTES;
}

static void pack_bits(uint8_t *bytes, size_t count)
{
    for (size_t first = 0; first < count; first += 8) {
        unsigned bits = 0;
        for (size_t i = first; i < min_u64(first + 8, count); i++) {
            bits |= (unsigned)(bytes[i] != 0) << i % 8;
        }
        bytes[first / 8] = (uint8_t)bits;
    }
}

const mr_batch *mr_builder_take(mr_builder *builder)
{
    static const int32_t NO_ROWS[1] = {0};
    if (builder == NULL) {
        return NULL;
    }
    const mr_schema *schema = builder->batch.schema;
    mr_column *columns = (mr_column *)(builder->columns + schema->count);
    size_t rows = builder->batch.rows = schema->count > 0 ? builder->columns[0].rows : 0;
    for (size_t i = 0; i < schema->count; i++) {
        column_builder *from = &builder->columns[i];
        bool has_nulls = from->validity.size > 0 && cover_rows(builder, &from->validity, rows);
        builder->failed |= from->rows != rows;
        if (schema->fields[i].type == MR_BOOL) {
            pack_bits((uint8_t *)from->data.data, from->rows);
        }
        columns[i] = (mr_column){.validity = has_nulls ? (uint8_t *)from->validity.data : NULL,
                                 .data = buffer_bytes(&from->data).data};
        if (field_is_variable(&schema->fields[i])) {
            columns[i].offsets = rows > 0 ? (int32_t *)(void *)from->offsets.data : NO_ROWS;
        }
        from->rows = from->data.size = from->offsets.size = from->validity.size = 0;
    }
    return builder->failed ? NULL : &builder->batch;
}
