/* Reading the keys, or the values, of an HDF5 result in any of their layouts. */
#ifndef RESULT_READ_FIELD_READER_H
#define RESULT_READ_FIELD_READER_H

#include "hdf5/column.h"
#include "hdf5/string_heap.h"
#include "result/hdf5_layout.h"
#include "result/read/part_reader.h"

/* Starts zeroed. */
typedef struct field_reader {
    const part_file *part;
    checksum *const *sums; /* of data and offsets */
    size_t width;          /* 0 where sizes vary */
    column_reader data;
    column_reader offsets; /* not open for strings */
    buffer bytes;          /* of the batch */
    buffer bounds;         /* the offsets of some rows ahead, and of their end */
    size_t bounds_used;
    buffer refs; /* a chunk of strings */
    size_t refs_used;
    heap_reader heap;
} field_reader;

bool field_open(field_reader *field, h5_file *file, field_names names, mr_type type, failure *why);

/* Before any reading: moves to a row that the field has. */
bool field_skip(field_reader *field, uint64_t rows, failure *why);

/* Lowers `count`, which must not exceed the rows left, to what one batch should hold. */
bool field_limit(field_reader *field, size_t *count, failure *why);

/* Sets the keys or the values of that many rows, after field_limit. */
bool field_read(field_reader *field, record *rows, size_t count, bool as_keys, failure *why);

void field_close(field_reader *field);

#endif
