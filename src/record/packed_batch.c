#include "record/packed_batch.h"

#include "base/array.h"

static size_t padded(size_t size)
{
    return divide_up(size, sizeof(uint64_t)) * sizeof(uint64_t);
}

static size_t data_size(const mr_field *field, const mr_column *column, size_t rows)
{
    if (field_is_variable(field)) {
        return (size_t)(column->offsets[rows] - column->offsets[0]);
    }
    return field->type == MR_BOOL ? divide_up(rows, 8) : rows * field_width(field);
}

size_t packed_batch_size(const mr_batch *batch)
{
    size_t size = sizeof(uint64_t);
    for (size_t i = 0; i < batch->schema->count; i++) {
        const mr_field *field = &batch->schema->fields[i];
        size += sizeof(uint64_t) + padded(divide_up(batch->rows, 8)) +
                padded(field_is_variable(field) ? (batch->rows + 1) * sizeof(int32_t) : 0) +
                padded(data_size(field, &batch->columns[i], batch->rows));
    }
    return size;
}

static char *put(char *out, const void *data, size_t size)
{
    if (size > 0) {
        memset(out + padded(size) - sizeof(uint64_t), 0, sizeof(uint64_t));
        memcpy(out, data, size);
    }
    return out + padded(size);
}

void batch_pack(const mr_batch *batch, buffer *out)
{
    uint64_t rows = batch->rows;
    char *at = buffer_reserve(out, packed_batch_size(batch));
    if (at == NULL) {
        return;
    }
    at = put(at, &rows, sizeof rows);
    for (size_t i = 0; i < batch->schema->count; i++) {
        const mr_field *field = &batch->schema->fields[i];
        const mr_column *column = &batch->columns[i];
        const char *data = column->data;
        uint64_t validity_size = column->validity != NULL ? divide_up(rows, 8) : 0;
        at = put(put(at, &validity_size, sizeof validity_size), column->validity, validity_size);
        if (field_is_variable(field)) {
            int32_t *offsets = (int32_t *)(void *)at;
            int32_t first = column->offsets[0];
            at = put(at, column->offsets, (rows + 1) * sizeof *offsets);
            for (size_t row = 0; first > 0 && row <= rows; row++) {
                offsets[row] -= first;
            }
            data = first > 0 ? data + first : data;
        }
        at = put(at, data, data_size(field, column, rows));
    }
    out->size = (size_t)(at - out->data);
}

/* NULL if there are too few bytes left. */
static const void *take(mr_bytes *rest, size_t size)
{
    const char *start = rest->data;
    if (start == NULL || padded(size) > rest->size) {
        *rest = mr_no_value();
        return NULL;
    }
    *rest = mr_bytes_of(start + padded(size), rest->size - padded(size));
    return start;
}

static bool offsets_rise(const int32_t *offsets, size_t rows)
{
    int falls = offsets[0] != 0;
    for (size_t row = 0; row < rows; row++) {
        falls |= offsets[row + 1] < offsets[row];
    }
    return falls == 0;
}

static bool unpack_column(mr_bytes *rest, const mr_field *field, size_t rows, mr_column *column)
{
    const uint64_t *validity_size = take(rest, sizeof *validity_size);
    *column = (mr_column){0};
    if (validity_size != NULL && *validity_size > 0) {
        column->validity = take(rest, divide_up(rows, 8));
    }
    if (field_is_variable(field)) {
        column->offsets = take(rest, (rows + 1) * sizeof(int32_t));
        if (column->offsets == NULL || !offsets_rise(column->offsets, rows)) {
            return false;
        }
    }
    column->data = take(rest, data_size(field, column, rows));
    return column->data != NULL;
}

const mr_batch *batch_unpack(batch_unpacker *unpacker, mr_bytes packed, failure *why)
{
    const mr_schema *schema = unpacker->batch.schema;
    size_t columns_size = schema->count * sizeof(mr_column);
    char *memory = buffer_reserve(&unpacker->aligned, columns_size + packed.size + WIDE_COPY);
    if (memory == NULL) {
        failure_set_memory(why);
        return NULL;
    }
    mr_column *columns = (mr_column *)(void *)memory;
    memcpy(memory + columns_size, packed.data != NULL ? packed.data : "", packed.size);
    mr_bytes rest = mr_bytes_of(memory + columns_size, packed.size);
    const uint64_t *rows = take(&rest, sizeof *rows);
    bool ok = rows != NULL && *rows <= UINT32_MAX;
    for (size_t i = 0; ok && i < schema->count; i++) {
        ok = unpack_column(&rest, &schema->fields[i], *rows, &columns[i]);
    }
    if (!ok || rest.size > 0) {
        fail(why, "a record does not hold the columns of its schema");
        return NULL;
    }
    unpacker->batch = (mr_batch){schema, columns, *rows};
    return &unpacker->batch;
}

void batch_unpacker_free(batch_unpacker *unpacker)
{
    buffer_free(&unpacker->aligned);
}
