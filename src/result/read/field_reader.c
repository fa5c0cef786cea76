#include "result/read/field_reader.h"

#include "base/array.h"

static bool fail_damaged(const field_reader *field, const char *how, failure *why)
{
    return fail(why, "%s is damaged: /%s %s", field->part->path, field->data.shape.name, how);
}

static bool is_packed(const field_reader *field)
{
    return field->offsets.file != NULL;
}

static bool open_columns(field_reader *field, h5_file *file, field_names names, mr_type type,
                         failure *why)
{
    column_presence presence = COLUMN_ABSENT;
    if (type != MR_BYTES) {
        return column_open(&field->data, file, column_shape_of(names.whole, type), why);
    }
    if (!column_find(file, names.whole, &presence, why)) {
        return false;
    }
    if (presence != COLUMN_GROUP) {
        column_shape refs = {names.whole, CELL_STRING, sizeof(string_ref)};
        buffer_append(&field->bounds, &(uint64_t){0}, sizeof(uint64_t));
        return buffer_check(&field->bounds, why) && column_open(&field->data, file, refs, why);
    }
    column_shape offsets = {names.offsets, CELL_UINT64, sizeof(uint64_t)};
    return column_open(&field->data, file, (column_shape){names.data, CELL_BYTE, 1}, why) &&
           column_open(&field->offsets, file, offsets, why) &&
           column_read(&field->offsets, 1, &field->bounds, why);
}

bool field_open(field_reader *field, h5_file *file, field_names names, mr_type type, failure *why)
{
    field->width = type_width(type);
    if (!open_columns(field, file, names, type, why)) {
        return false;
    }
    checksum_add(field->sums[1], field->bounds.data, field->bounds.size);
    uint64_t rows = is_packed(field) ? field->offsets.length - 1 : field->data.length;
    return rows == field->part->summary.rows ||
           fail_damaged(field, "has not as many rows as the manifest says", why);
}

static uint64_t *bounds_ahead(const field_reader *field)
{
    return (uint64_t *)(void *)field->bounds.data + field->bounds_used;
}

static size_t rows_ahead(const field_reader *field)
{
    return field->bounds.size / sizeof(uint64_t) - 1 - field->bounds_used;
}

static const string_ref *refs_ahead(const field_reader *field)
{
    return (const string_ref *)field->refs.data + field->refs_used;
}

static bool add_string_bounds(field_reader *field, failure *why)
{
    if (field->refs_used * sizeof(string_ref) == field->refs.size) {
        field->refs_used = 0;
        if (!column_read_chunk(&field->data, &field->refs, why)) {
            return false;
        }
    }
    size_t count = min_u64(field->refs.size / sizeof(string_ref) - field->refs_used, BATCH_ROWS);
    if (buffer_reserve(&field->bounds, count * sizeof(uint64_t)) == NULL) {
        return fail_memory(why);
    }
    uint64_t *bounds = bounds_ahead(field);
    const string_ref *refs = refs_ahead(field);
    for (size_t i = 0; i < count; i++) {
        bounds[i + 1] = bounds[i] + refs[i].size;
    }
    field->bounds.size += count * sizeof(uint64_t);
    return true;
}

static bool load_bounds(field_reader *field, failure *why)
{
    memmove(field->bounds.data, bounds_ahead(field), sizeof(uint64_t));
    field->bounds.size = sizeof(uint64_t);
    field->bounds_used = 0;
    uint64_t count = min_u64(field->offsets.length - field->offsets.position, BATCH_ROWS);
    if (!(is_packed(field) ? column_read(&field->offsets, count, &field->bounds, why)
                           : add_string_bounds(field, why))) {
        return false;
    }
    const uint64_t *bounds = bounds_ahead(field);
    count = rows_ahead(field);
    checksum_add(field->sums[1], bounds + 1, count * sizeof *bounds);
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = max_u64(largest, bounds[i + 1] - bounds[i]);
    }
    return largest <= field->part->summary.largest_row ||
           fail_damaged(field, "has a row of an impossible size", why);
}

bool field_skip(field_reader *field, uint64_t rows, failure *why)
{
    if (field->width > 0) {
        field->data.position = rows;
        return true;
    }
    if (!is_packed(field)) {
        field->refs_used = rows % max_u64(field->data.chunk_length, 1);
        field->data.position = rows - field->refs_used;
        return column_read_chunk(&field->data, &field->refs, why);
    }
    field->offsets.position = rows;
    buffer_clear(&field->bounds);
    if (!column_read(&field->offsets, 1, &field->bounds, why)) {
        return false;
    }
    field->data.position = *bounds_ahead(field);
    return field->data.position <= field->data.length || fail_damaged(field, "is too short", why);
}

bool field_limit(field_reader *field, size_t *count, failure *why)
{
    if (field->width > 0) {
        *count = clamp_u64(BATCH_BYTES / field->width, 1, *count);
        return true;
    }
    if (rows_ahead(field) == 0 && !load_bounds(field, why)) {
        return false;
    }
    const uint64_t *bounds = bounds_ahead(field);
    *count = min_u64(*count, rows_ahead(field));
    while (*count > 1 && bounds[*count] - bounds[0] > BATCH_BYTES) {
        *count = *count * 3 / 4;
    }
    return true;
}

static bool read_strings(field_reader *field, size_t count, failure *why)
{
    const string_ref *refs = refs_ahead(field);
    field->refs_used += count;
    for (size_t i = 0; i < count; i++) {
        char *place = field->bytes.data + field->bytes.size;
        if (!heap_read(&field->heap, field->data.file, refs[i], place, why)) {
            return false;
        }
        field->bytes.size += refs[i].size;
    }
    return true;
}

static bool read_varied(field_reader *field, size_t count, failure *why)
{
    const uint64_t *bounds = bounds_ahead(field);
    uint64_t size = bounds[count] - bounds[0];
    if (size > (is_packed(field) ? field->data.length : h5_size(field->data.file))) {
        return fail_damaged(field, "is too short", why);
    }
    /* Never NULL, which would make an empty value no value. */
    if (buffer_reserve(&field->bytes, size + 1) == NULL) {
        return fail_memory(why);
    }
    return is_packed(field) ? column_read(&field->data, size, &field->bytes, why)
                            : read_strings(field, count, why);
}

bool field_read(field_reader *field, record *rows, size_t count, bool as_keys, failure *why)
{
    size_t width = field->width;
    buffer_clear(&field->bytes);
    if (!(width > 0 ? column_read(&field->data, count, &field->bytes, why)
                    : read_varied(field, count, why))) {
        return false;
    }
    checksum_add(field->sums[0], field->bytes.data, field->bytes.size);
    const uint64_t *bounds = width > 0 ? NULL : bounds_ahead(field);
    const char *next = field->bytes.data;
    for (size_t i = 0; i < count; i++) {
        size_t size = bounds == NULL ? width : bounds[i + 1] - bounds[i];
        *(as_keys ? &rows[i].key : &rows[i].value) = mr_bytes_of(next, size);
        next += size;
    }
    field->bounds_used += width > 0 ? 0 : count;
    return true;
}

void field_close(field_reader *field)
{
    column_close(&field->data);
    column_close(&field->offsets);
    buffer_free(&field->bytes);
    buffer_free(&field->bounds);
    buffer_free(&field->refs);
    buffer_free(&field->heap.collection);
}
