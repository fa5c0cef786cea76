#include "tables.h"

#include <stdlib.h>

#include <millrace/task.h>

#include "base/array.h"
#include "record/batch.h"

typedef struct joined_column {
    buffer nulls; /* a byte for each row, or empty while no row is null */
    buffer sizes; /* of text and bytes */
    buffer data;  /* with a byte for each boolean */
} joined_column;

static void append_bits(buffer *out, const uint8_t *bits, size_t count, bool inverted)
{
    char *bytes = buffer_reserve(out, count);
    for (size_t i = 0; bytes != NULL && i < count; i++) {
        bytes[i] = (char)((bits == NULL || (bits[i / 8] >> i % 8 & 1) != 0) != inverted);
    }
    out->size += bytes != NULL ? count : 0;
}

static void append_column(joined_column *out, size_t before, const mr_field *field,
                          const mr_column *column, size_t rows)
{
    if (column->validity != NULL || out->nulls.size > 0) {
        if (out->nulls.size < before) {
            append_bits(&out->nulls, NULL, before, true);
        }
        append_bits(&out->nulls, column->validity, rows, true);
    }
    if (field->type == MR_BOOL) {
        append_bits(&out->data, column->data, rows, false);
    } else if (field_is_variable(field) || field->type > 0) {
        for (size_t row = 0; row < rows; row++) {
            mr_bytes value = mr_value_at(field, column, row);
            buffer_append(&out->sizes, &(uint64_t){value.size}, sizeof(uint64_t));
            buffer_append(&out->data, value.data, value.size);
        }
    } else {
        buffer_append(&out->data, column->data, rows * field_width(field));
    }
}

bool joined_batch_add(joined_batch *self, const mr_batch *batch, failure *why)
{
    if (self->schema == NULL) {
        self->schema = schema_copy(batch->schema, why);
        self->columns = array_new(batch->schema->count, sizeof *self->columns, why);
    }
    if (self->schema == NULL || self->columns == NULL) {
        return false;
    }
    self->bytes = 0;
    for (size_t i = 0; i < self->schema->count; i++) {
        joined_column *column = &self->columns[i];
        append_column(column, self->rows, &self->schema->fields[i], &batch->columns[i],
                      batch->rows);
        /* Python needs far more for a string than its bytes. */
        self->bytes += column->data.size + 8 * column->sizes.size;
    }
    self->rows += batch->rows;
    return true;
}

void joined_batch_put(const joined_batch *self, frame *out)
{
    frame_put_number(out, self->rows);
    for (size_t i = 0; i < self->schema->count; i++) {
        const mr_field *field = &self->schema->fields[i];
        frame_put_text(out, field->name);
        frame_put_number(out, (uint64_t)(int64_t)(field->type > 0 ? MR_BYTES : field->type));
        frame_put_number(out, field->length);
        frame_put_number(out, field->utc);
        frame_put_buffer(out, &self->columns[i].nulls);
        frame_put_buffer(out, &self->columns[i].sizes);
        frame_put_buffer(out, &self->columns[i].data);
    }
}

static void for_each_buffer(joined_batch *self, void (*act)(buffer *))
{
    for (size_t i = 0; self->schema != NULL && self->columns != NULL && i < self->schema->count;
         i++) {
        act(&self->columns[i].nulls);
        act(&self->columns[i].sizes);
        act(&self->columns[i].data);
    }
    self->rows = self->bytes = 0;
}

void joined_batch_clear(joined_batch *self)
{
    for_each_buffer(self, buffer_clear);
}

void joined_batch_free(joined_batch *self)
{
    for_each_buffer(self, buffer_free);
    free(self->columns);
    free(self->schema);
    *self = (joined_batch){0};
}

void tables_emit(mr_task *task, const mr_schema *schema, cursor *in)
{
    mr_column *columns = calloc(schema->count, sizeof *columns);
    uint64_t rows = frame_number(in);
    for (size_t i = 0; columns != NULL && i < schema->count; i++) {
        mr_bytes validity = frame_bytes(in);
        const void *offsets = frame_bytes(in).data;
        columns[i] = (mr_column){validity.size > 0 ? (const uint8_t *)validity.data : NULL,
                                 field_is_variable(&schema->fields[i]) ? offsets : NULL,
                                 frame_bytes(in).data};
    }
    if (!in->failed) {
        mr_emit_batch(task, columns != NULL ? &(mr_batch){schema, columns, rows} : NULL);
    }
    free(columns);
}
