#include "result/read/field_reader.h"

#include "base/array.h"
#include "record/batch.h"

static bool fail_damaged(const field_reader *field, const char *how, failure *why)
{
    return fail(why, "%s is damaged: /%s %s", field->part->path, field->data.shape.name, how);
}

static bool is_packed(const field_reader *field)
{
    return field->offsets.file != NULL;
}

static bool is_absent(const field_reader *field)
{
    return field->data.file == NULL;
}

static bool open_text(field_reader *field, h5_file *file, column_shape strings, failure *why)
{
    const field_layout *layout = &field->layout;
    column_presence presence = COLUMN_ABSENT;
    if (!column_find(file, layout->name, &presence, why)) {
        return false;
    }
    if (presence == COLUMN_ABSENT && !layout->is_of_table && layout->field.nullable) {
        return true;
    }
    if (presence != COLUMN_GROUP) {
        buffer_append(&field->bounds, &(uint64_t){0}, sizeof(uint64_t));
        return buffer_check(&field->bounds, why) && column_open(&field->data, file, strings, why);
    }
    column_shape offsets = {layout->offsets, CELL_UINT64, sizeof(uint64_t)};
    return column_open(&field->data, file, (column_shape){layout->data, CELL_BYTE, 1}, why) &&
           column_open(&field->offsets, file, offsets, why) &&
           column_read(&field->offsets, 1, &field->bounds, why);
}

static bool open_marks(field_reader *field, h5_file *file, failure *why)
{
    const field_layout *layout = &field->layout;
    column_shape shape = {layout->marks, layout->is_of_table ? CELL_BOOL : CELL_BYTE, 1};
    column_presence presence = COLUMN_ABSENT;
    return column_find(file, layout->marks, &presence, why) &&
           (presence == COLUMN_ABSENT || column_open(&field->marks, file, shape, why));
}

bool field_open(field_reader *field, h5_file *file, failure *why)
{
    const field_layout *layout = &field->layout;
    if (!layout_init(&field->layout, &field->part->schema, field->index, why)) {
        return false;
    }
    if (layout->field.type == MR_NONE) {
        return true;
    }
    field->width = field_width(&layout->field);
    column_shape shape = column_shape_of(layout->name, &layout->field, layout->is_of_table);
    if (!(field->width > 0 ? column_open(&field->data, file, shape, why)
                           : open_text(field, file, shape, why)) ||
        (layout->field.nullable && !open_marks(field, file, why))) {
        return false;
    }
    checksum_add(layout->offsets_sum, field->bounds.data, field->bounds.size);
    uint64_t rows = is_packed(field) ? field->offsets.length - 1 : field->data.length;
    return is_absent(field) || rows == field->part->summary.rows ||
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
    size_t count =
        min_u64(field->refs.size / sizeof(string_ref) - field->refs_used, field->most_rows);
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
    uint64_t count = min_u64(field->offsets.length - field->offsets.position, field->most_rows);
    if (!(is_packed(field) ? column_read(&field->offsets, count, &field->bounds, why)
                           : add_string_bounds(field, why))) {
        return false;
    }
    const uint64_t *bounds = bounds_ahead(field);
    count = rows_ahead(field);
    checksum_add(field->layout.offsets_sum, bounds + 1, count * sizeof *bounds);
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = max_u64(largest, bounds[i + 1] - bounds[i]);
    }
    return largest <= field->part->summary.largest_row ||
           fail_damaged(field, "has a row of an impossible size", why);
}

bool field_skip(field_reader *field, uint64_t rows, failure *why)
{
    field->marks.position = min_u64(rows, field->marks.length);
    if (field->width > 0 || is_absent(field)) {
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
    if (field->width > 0 || is_absent(field)) {
        *count = clamp_u64(field->most_bytes / max_u64(field->width, 1), 1, *count);
        return true;
    }
    if (rows_ahead(field) == 0 && !load_bounds(field, why)) {
        return false;
    }
    const uint64_t *bounds = bounds_ahead(field);
    *count = min_u64(*count, rows_ahead(field));
    while (*count > 1 && bounds[*count] - bounds[0] > field->most_bytes) {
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

bool field_read(field_reader *field, size_t count, failure *why)
{
    buffer_clear(&field->bytes);
    buffer_clear(&field->marked);
    if (is_absent(field)) {
        return true;
    }
    if (!(field->width > 0 ? column_read(&field->data, count, &field->bytes, why)
                           : read_varied(field, count, why)) ||
        (field->marks.file != NULL && !column_read(&field->marks, count, &field->marked, why))) {
        return false;
    }
    field->bounds_used += field->width > 0 ? 0 : count;
    checksum_add(field->layout.data_sum, field->bytes.data, field->bytes.size);
    checksum_add(field->layout.marks_sum, field->marked.data, field->marked.size);
    return true;
}

void field_as_records(const field_reader *field, record *rows, size_t count)
{
    if (is_absent(field)) {
        return;
    }
    size_t width = field->width;
    bool as_keys = field->index == 0;
    const uint64_t *bounds = width > 0 ? NULL : bounds_ahead(field) - count;
    const char *next = field->bytes.data;
    for (size_t i = 0; i < count; i++) {
        size_t size = bounds == NULL ? width : bounds[i + 1] - bounds[i];
        *(as_keys ? &rows[i].key : &rows[i].value) = mr_bytes_of(next, size);
        next += size;
    }
    for (size_t i = 0; i < field->marked.size; i++) {
        if (field->marked.data[i] == 0) {
            rows[i].value = mr_no_value();
        }
    }
}

/* Turns a byte for each row into a bit, in place. */
static const uint8_t *pack_bits(buffer *bytes, bool inverted)
{
    uint8_t *flags = (uint8_t *)bytes->data;
    for (size_t first = 0; first < bytes->size; first += 8) {
        unsigned bits = 0;
        for (size_t i = first; i < min_u64(first + 8, bytes->size); i++) {
            bits |= (unsigned)((flags[i] != 0) != inverted) << i % 8;
        }
        flags[first / 8] = (uint8_t)bits;
    }
    return flags;
}

bool field_as_column(field_reader *field, size_t count, mr_column *column, failure *why)
{
    *column = (mr_column){.data = buffer_bytes(&field->bytes).data};
    if (field->marked.size > 0) {
        column->validity = pack_bits(&field->marked, field->layout.is_of_table);
    }
    if (field->layout.field.type == MR_BOOL) {
        pack_bits(&field->bytes, false);
    }
    if (field->width > 0) {
        return true;
    }
    size_t size = (count + 1) * sizeof(int32_t);
    int32_t *offsets = (int32_t *)(void *)buffer_reserve(&field->batch_offsets, size);
    if (offsets == NULL) {
        return fail_memory(why);
    }
    column->offsets = offsets;
    if (is_absent(field)) {
        column->validity = memset(offsets, 0, size);
        return true;
    }
    const uint64_t *bounds = bounds_ahead(field) - count;
    for (size_t i = 0; i <= count; i++) {
        offsets[i] = (int32_t)(bounds[i] - bounds[0]);
    }
    return field->bytes.size <= INT32_MAX ||
           refuse(why, "%s has a value of over 2 GiB, which a column cannot hold",
                  field->part->path);
}

void field_close(field_reader *field)
{
    column_close(&field->data);
    column_close(&field->offsets);
    column_close(&field->marks);
    buffer_free(&field->bytes);
    buffer_free(&field->marked);
    buffer_free(&field->bounds);
    buffer_free(&field->refs);
    buffer_free(&field->heap.collection);
    buffer_free(&field->batch_offsets);
    layout_free(&field->layout);
}
