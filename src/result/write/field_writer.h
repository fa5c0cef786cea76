/* Writing one column of an HDF5 result, in either layout. */
#ifndef RESULT_WRITE_FIELD_WRITER_H
#define RESULT_WRITE_FIELD_WRITER_H

#include "hdf5/column.h"
#include "hdf5/string_heap.h"
#include "result/hdf5_layout.h"
#include "result/part.h"

typedef enum field_form {
    FIELD_ABSENT,
    FIELD_FIXED,
    FIELD_PACKED,
    FIELD_STRINGS
} field_form;

/* Starts zeroed but for `layout`, and serves one file after another. */
typedef struct field_writer {
    field_form form;
    uint64_t total; /* the size of all its text so far */
    column_writer data;
    column_writer offsets;
    column_writer marks; /* in use once a row is null */
    heap_writer heap;
    uint64_t largest; /* of the values that came in columns */
    buffer null_cell;
    field_layout layout;
} field_writer;

bool field_begin(field_writer *field, h5_file *file, storage stored, bool check_nul, failure *why);

/* The ranges of a file that hold a column, when ranks write it in pieces. */
typedef enum field_area {
    AREA_DATA,
    AREA_OFFSETS,
    AREA_MARKS,
    AREA_SHORT_STRINGS,
    AREA_LONG_STRINGS,
    FIELD_AREAS
} field_area;

/* Makes the datasets that have these sizes in bytes, and writes none of their cells. */
bool field_allocate(const field_layout *layout, h5_file *file, const uint64_t sizes[FIELD_AREAS],
                    uint64_t addresses[FIELD_AREAS], failure *why);

/* As field_begin, with an extent for each area. Set `total` first. It serves only this piece. */
bool field_begin_piece(field_writer *field, output_layout stored, struct file_extent *areas,
                       bool is_first, failure *why);

bool field_write_units(const field_layout *layout, const h5_file *file, failure *why);

/* Gives the `rows` so far their marks. */
bool field_begin_marks(field_writer *field, uint64_t rows, bool are_null, failure *why);

static inline bool field_add_mark(field_writer *field, bool is_null, failure *why)
{
    uint8_t mark = is_null == field->layout.is_of_table;
    return column_add(&field->marks, &mark, 1, why);
}

bool field_add_string(field_writer *field, mr_bytes text, failure *why);

/* Adds one value, without its mark. */
static ALWAYS_INLINE bool field_add(field_writer *field, mr_bytes bytes, failure *why)
{
    if (field->form == FIELD_STRINGS) {
        return field_add_string(field, bytes, why);
    }
    if (field->form == FIELD_PACKED) {
        uint64_t end = field->total += bytes.size;
        if (!column_add(&field->offsets, &end, sizeof end, why)) {
            return false;
        }
    }
    return column_add(&field->data, bytes.data, bytes.size, why);
}

/* Adds `count` values and their marks, after the `rows` so far. */
bool field_add_column(field_writer *field, const mr_column *column, size_t count, uint64_t rows,
                      failure *why);

/* Leaves the marks to column_end. */
bool field_end(field_writer *field, failure *why);

void field_abandon(field_writer *field);
void field_writer_free(field_writer *field);

#endif
