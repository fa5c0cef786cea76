#include "result/write/field_writer.h"

#include <math.h>

#include "base/array.h"
#include "base/shared_file.h"
#include "hdf5/attribute.h"
#include "record/batch.h"

enum {
    TEXT_STEP = 512 /* rows */
};

static column_shape data_shape(const field_layout *layout, bool is_packed)
{
    return is_packed ? (column_shape){layout->data, CELL_BYTE, 1}
                     : column_shape_of(layout->name, &layout->field, layout->is_of_table);
}

static column_shape offsets_shape(const field_layout *layout)
{
    return (column_shape){layout->offsets, CELL_UINT64, sizeof(uint64_t)};
}

static column_shape marks_shape(const field_layout *layout)
{
    return (column_shape){layout->marks, layout->is_of_table ? CELL_BOOL : CELL_BYTE, 1};
}

bool field_begin(field_writer *field, h5_file *file, storage stored, bool check_nul, failure *why)
{
    const field_layout *layout = &field->layout;
    column_shape shape = data_shape(layout, false);
    field->total = field->largest = 0;
    if (!field_is_variable(&layout->field)) {
        field->form = FIELD_FIXED;
        return column_begin(&field->data, file, shape, stored.compress, layout->data_sum, why);
    }
    if (stored.layout == LAYOUT_STRINGS) {
        field->form = FIELD_STRINGS;
        checksum_add(layout->offsets_sum, &field->total, sizeof field->total);
        return column_begin(&field->data, file, shape, stored.compress, NULL, why);
    }
    field->form = FIELD_PACKED;
    column_shape data = data_shape(layout, true);
    column_shape offsets = offsets_shape(layout);
    bool ok =
        h5_make_group(file, layout->name, why) &&
        column_begin(&field->data, file, data, stored.compress, layout->data_sum, why) &&
        column_begin(&field->offsets, file, offsets, stored.compress, layout->offsets_sum, why) &&
        column_add(&field->offsets, &field->total, sizeof field->total, why);
    field->data.check_nul = check_nul && shape.kind == CELL_STRING;
    return ok;
}

bool field_begin_marks(field_writer *field, uint64_t rows, bool are_null, failure *why)
{
    const field_layout *layout = &field->layout;
    column_shape shape = marks_shape(layout);
    bool ok = column_begin(&field->marks, field->data.file, shape, field->data.compress,
                           layout->marks_sum, why);
    for (uint64_t i = 0; ok && i < rows; i++) {
        ok = field_add_mark(field, are_null, why);
    }
    return ok;
}

bool field_allocate(const field_layout *layout, h5_file *file, const uint64_t sizes[FIELD_AREAS],
                    uint64_t addresses[FIELD_AREAS], failure *why)
{
    bool is_packed = sizes[AREA_OFFSETS] > 0;
    const column_shape shapes[] = {[AREA_DATA] = data_shape(layout, is_packed),
                                   [AREA_OFFSETS] = offsets_shape(layout),
                                   [AREA_MARKS] = marks_shape(layout)};
    bool ok = !is_packed || h5_make_group(file, layout->name, why);
    for (size_t i = 0; ok && i < FIELD_AREAS; i++) {
        if (i >= COUNT_OF(shapes)) {
            addresses[i] = h5_reserve(file, sizes[i]);
        } else if (i == AREA_DATA || sizes[i] > 0) {
            ok = column_allocate(file, shapes[i], sizes[i], &addresses[i], why);
        }
    }
    return ok;
}

bool field_begin_piece(field_writer *field, output_layout stored, file_extent *areas, bool is_first,
                       failure *why)
{
    const field_layout *layout = &field->layout;
    field->form = !field_is_variable(&layout->field) ? FIELD_FIXED
                  : stored == LAYOUT_STRINGS         ? FIELD_STRINGS
                                                     : FIELD_PACKED;
    field->heap.short_strings = &areas[AREA_SHORT_STRINGS];
    field->heap.long_strings = &areas[AREA_LONG_STRINGS];
    size_t first_offset = is_first ? sizeof field->total : 0;
    bool is_packed = field->form == FIELD_PACKED;
    if (field->form == FIELD_STRINGS) {
        checksum_add(layout->offsets_sum, &field->total, first_offset);
    }
    file_extent *marks = &areas[AREA_MARKS];
    return column_begin_piece(&field->data, &areas[AREA_DATA], data_shape(layout, is_packed),
                              field->form != FIELD_STRINGS ? layout->data_sum : NULL, why) &&
           (!is_packed || (column_begin_piece(&field->offsets, &areas[AREA_OFFSETS],
                                              offsets_shape(layout), layout->offsets_sum, why) &&
                           column_add(&field->offsets, &field->total, first_offset, why))) &&
           (marks->position == marks->end ||
            column_begin_piece(&field->marks, marks, marks_shape(layout), layout->marks_sum, why));
}

static bool add_to_heap(field_writer *field, mr_bytes text, failure *why)
{
    string_ref ref;
    return heap_add(&field->heap, field->data.file, text, &ref, why) &&
           column_add(&field->data, &ref, sizeof ref, why);
}

bool field_add_string(field_writer *field, mr_bytes text, failure *why)
{
    field->total += text.size;
    checksum_add(field->layout.data_sum, text.data, text.size);
    checksum_add(field->layout.offsets_sum, &field->total, sizeof field->total);
    return add_to_heap(field, text, why);
}

static inline mr_bytes text_at(const mr_column *column, size_t row)
{
    return mr_is_null(column, row) || column->data == NULL ? mr_string("")
                                                           : mr_bytes_at(column, row);
}

/* Adds the bytes of these rows at once, unless a null row has some too. */
static bool add_texts(field_writer *field, const mr_column *column, size_t first, size_t count,
                      failure *why)
{
    uint64_t ends[TEXT_STEP];
    uint64_t total = field->total;
    uint64_t largest = field->largest;
    for (size_t i = 0; i < count; i++) {
        size_t size = text_at(column, first + i).size;
        ends[i] = total += size;
        largest = max_u64(largest, size);
    }
    field->largest = largest;
    size_t size = total - field->total;
    const int32_t *offsets = column->offsets + first;
    bool ok = true;
    if (size != (size_t)(offsets[count] - offsets[0])) {
        for (size_t i = 0; ok && i < count; i++) {
            ok = field_add(field, text_at(column, first + i), why);
        }
        return ok;
    }
    const char *all = size > 0 ? (const char *)column->data + offsets[0] : "";
    field->total = total;
    if (field->form == FIELD_PACKED) {
        return column_add(&field->data, all, size, why) &&
               column_add(&field->offsets, ends, count * sizeof *ends, why);
    }
    checksum_add(field->layout.data_sum, all, size);
    checksum_add(field->layout.offsets_sum, ends, count * sizeof *ends);
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_to_heap(field, text_at(column, first + i), why);
    }
    return ok;
}

/* What NumPy reads as NaN or NaT, and otherwise zeros. */
static bool make_null_cell(field_writer *field, failure *why)
{
    const mr_field *column = &field->layout.field;
    double nan = NAN;
    int64_t word = column->type == MR_DOUBLE      ? mr_as_int(mr_bytes_of(&nan, sizeof nan))
                   : column->type == MR_TIMESTAMP ? INT64_MIN
                                                  : 0;
    while (field->null_cell.size < field_width(column) && !field->null_cell.failed) {
        buffer_append(&field->null_cell, &word, sizeof word);
    }
    return buffer_check(&field->null_cell, why);
}

static bool add_cells(field_writer *field, const mr_column *column, size_t count, failure *why)
{
    bool is_bool = field->layout.field.type == MR_BOOL;
    size_t width = field->largest = field->data.shape.width;
    if (column->validity == NULL && !is_bool) {
        return column_add(&field->data, column->data, count * width, why);
    }
    bool ok = make_null_cell(field, why);
    for (size_t i = 0; ok && i < count; i++) {
        const char *cell = mr_is_null(column, i)   ? field->null_cell.data
                           : !is_bool              ? (const char *)column->data + i * width
                           : mr_bool_at(column, i) ? "\1"
                                                   : "";
        ok = column_add(&field->data, cell, width, why);
    }
    return ok;
}

static bool add_marks(field_writer *field, const mr_column *column, size_t count, uint64_t rows,
                      failure *why)
{
    bool ok = column_check_nulls(&field->layout.field, column, count, why);
    for (size_t i = 0;
         ok && i < count && (column->validity != NULL || column_is_open(&field->marks)); i++) {
        bool is_null = mr_is_null(column, i);
        if (is_null && !column_is_open(&field->marks)) {
            ok = field_begin_marks(field, rows + i, false, why);
        }
        ok = ok && (!column_is_open(&field->marks) || field_add_mark(field, is_null, why));
    }
    return ok;
}

bool field_add_column(field_writer *field, const mr_column *column, size_t count, uint64_t rows,
                      failure *why)
{
    bool ok = add_marks(field, column, count, rows, why);
    if (field->form == FIELD_FIXED) {
        return ok && (count == 0 || add_cells(field, column, count, why));
    }
    for (size_t first = 0; ok && first < count; first += TEXT_STEP) {
        ok = add_texts(field, column, first, min_u64(count - first, TEXT_STEP), why);
    }
    return ok;
}

/* As the CF conventions spell them. */
static const char *units_of(const mr_field *field)
{
    if (field->type == MR_TIMESTAMP) {
        return field->utc ? "microseconds since 1970-01-01 00:00:00 UTC"
                          : "microseconds since 1970-01-01 00:00:00";
    }
    return field->type == MR_DATE ? "days since 1970-01-01" : NULL;
}

bool field_write_units(const field_layout *layout, const h5_file *file, failure *why)
{
    const char *units = units_of(&layout->field);
    return units == NULL || attribute_write_on(file, layout->name, "units", units, why);
}

bool field_end(field_writer *field, failure *why)
{
    h5_file *file = field->data.file; /* NULL for a piece */
    return field->form == FIELD_ABSENT ||
           (column_end(&field->data, why) &&
            (field->form != FIELD_PACKED || column_end(&field->offsets, why)) &&
            heap_end(&field->heap, file, why) &&
            (file == NULL || field_write_units(&field->layout, file, why)));
}

void field_abandon(field_writer *field)
{
    column_abandon(&field->data);
    column_abandon(&field->offsets);
    column_abandon(&field->marks);
    heap_abandon(&field->heap);
    field->data.holds_nul = false;
    field->form = FIELD_ABSENT;
}

void field_writer_free(field_writer *field)
{
    column_writer_free(&field->data);
    column_writer_free(&field->offsets);
    column_writer_free(&field->marks);
    buffer_free(&field->heap.collection);
    buffer_free(&field->null_cell);
    layout_free(&field->layout);
}
