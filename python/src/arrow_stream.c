#include "arrow_stream.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

enum {
    ARROW_NULLABLE = 2,
    FORMAT_SIZE = 16
};

static void release_schema(arrow_schema *schema)
{
    for (int64_t i = 0; i < schema->child_count; i++) {
        if (schema->children[i]->release != NULL) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    free(schema->owned);
    schema->release = NULL;
}

/* One allocation holds its children, the pointers to them, and its two strings. */
static bool start_schema(arrow_schema *out, const char *format, const char *name, size_t children)
{
    size_t links = children * (sizeof(arrow_schema) + sizeof(arrow_schema *));
    arrow_schema *owned = calloc(1, links + FORMAT_SIZE + strlen(name) + 1);
    if (owned == NULL) {
        return false;
    }
    char *text = (char *)owned + links;
    memcpy(text, format, strlen(format) + 1);
    memcpy(text + FORMAT_SIZE, name, strlen(name) + 1);
    *out = (arrow_schema){.format = text,
                          .name = text + FORMAT_SIZE,
                          .flags = ARROW_NULLABLE,
                          .child_count = (int64_t)children,
                          .children = (arrow_schema **)(owned + children),
                          .release = release_schema,
                          .owned = owned};
    for (size_t i = 0; i < children; i++) {
        out->children[i] = &owned[i];
    }
    return true;
}

static const char *scalar_format(const mr_field *field)
{
    static const char *const FORMATS[] = {
        [-MR_BYTES] = "z", [-MR_INT64] = "l",  [-MR_DOUBLE] = "g",      [-MR_TEXT] = "u",
        [-MR_BOOL] = "b",  [-MR_DATE] = "tdD", [-MR_TIMESTAMP] = "tsu:"};
    return field->utc ? "tsu:UTC" : FORMATS[-field->type];
}

static bool describe_field(arrow_schema *out, const mr_field *field)
{
    char format[FORMAT_SIZE];
    if (field->length > 0) {
        snprintf(format, sizeof format, "+w:%u", field->length);
        return start_schema(out, format, field->name, 1) &&
               start_schema(out->children[0], scalar_format(field), "item", 0);
    }
    snprintf(format, sizeof format, "w:%d", field->type);
    return start_schema(out, field->type > 0 ? format : scalar_format(field), field->name, 0);
}

static int get_schema(arrow_stream *stream, arrow_schema *out)
{
    const chunk_reader *reader = stream->owned;
    if (!start_schema(out, "+s", "", reader->count)) {
        return ENOMEM;
    }
    out->flags = 0;
    for (size_t i = 0; i < reader->count; i++) {
        if (!describe_field(out->children[i],
                            &reader->source->columns->fields[reader->chosen[i]])) {
            release_schema(out);
            return ENOMEM;
        }
    }
    return 0;
}

typedef struct array_storage {
    chunk_column *column; /* or NULL */
    const void *buffers[3];
    uint8_t *validity; /* of a vector, whose elements own the column */
    arrow_array children[];
} array_storage;

static void release_array(arrow_array *array)
{
    for (int64_t i = 0; i < array->child_count; i++) {
        if (array->children[i]->release != NULL) {
            array->children[i]->release(array->children[i]);
        }
    }
    array_storage *owned = array->owned;
    chunk_column_free(owned->column);
    free(owned->validity);
    free(owned);
    array->release = NULL;
}

static array_storage *start_array(arrow_array *out, size_t length, size_t children)
{
    array_storage *owned =
        calloc(1, sizeof *owned + children * (sizeof(arrow_array) + sizeof(arrow_array *)));
    if (owned == NULL) {
        return NULL;
    }
    *out = (arrow_array){.length = (int64_t)length,
                         .buffer_count = 1,
                         .child_count = (int64_t)children,
                         .buffers = owned->buffers,
                         .children = (arrow_array **)(owned->children + children),
                         .release = release_array,
                         .owned = owned};
    for (size_t i = 0; i < children; i++) {
        out->children[i] = &owned->children[i];
    }
    return owned;
}

/* Takes over the column if it succeeds. */
static bool export_column(arrow_array *out, chunk_column *column, size_t rows)
{
    const mr_column *values = &column->values;
    size_t elements = column->field.length;
    array_storage *owned = start_array(out, rows, elements > 0);
    if (owned == NULL) {
        return false;
    }
    owned->buffers[0] = values->validity;
    for (size_t row = 0; values->validity != NULL && row < rows; row++) {
        out->null_count += mr_is_null(values, row);
    }
    if (elements > 0) {
        if (values->validity != NULL) {
            if ((owned->validity = malloc(divide_up(rows, 8))) == NULL) {
                return false;
            }
            owned->buffers[0] = memcpy(owned->validity, values->validity, divide_up(rows, 8));
        }
        out = out->children[0];
        if ((owned = start_array(out, rows * elements, 0)) == NULL) {
            return false;
        }
    }
    if (values->offsets != NULL) {
        owned->buffers[out->buffer_count++] = values->offsets;
    }
    owned->buffers[out->buffer_count++] = values->data;
    owned->column = column;
    return true;
}

static int get_next(arrow_stream *stream, arrow_array *out)
{
    chunk_reader *reader = stream->owned;
    failure *why = &reader->why;
    *out = (arrow_array){0};
    chunk_column **columns = array_new(reader->count, sizeof(chunk_column *), why);
    size_t rows = columns != NULL ? chunk_reader_next(reader, columns) : 0;
    bool ok = rows > 0 && (start_array(out, rows, reader->count) != NULL || fail_memory(why));
    for (size_t i = 0; rows > 0 && i < reader->count; i++) {
        ok = ok && (export_column(out->children[i], columns[i], rows) || fail_memory(why));
        if (!ok) {
            chunk_column_free(columns[i]);
        }
    }
    free(columns);
    if (!ok && out->release != NULL) {
        release_array(out);
    }
    return !failure_is_set(why) ? 0 : why->error_number == ENOMEM ? ENOMEM : EIO;
}

static const char *get_last_error(arrow_stream *stream)
{
    const chunk_reader *reader = stream->owned;
    return failure_is_set(&reader->why) ? reader->why.message : NULL;
}

static void release_stream(arrow_stream *stream)
{
    chunk_reader_free(stream->owned);
    stream->release = NULL;
}

arrow_stream arrow_stream_of(chunk_reader *reader)
{
    return (arrow_stream){get_schema, get_next, get_last_error, release_stream, reader};
}
