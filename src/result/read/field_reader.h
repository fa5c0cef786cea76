/* Reading one column of an HDF5 result, in either layout. */
#ifndef RESULT_READ_FIELD_READER_H
#define RESULT_READ_FIELD_READER_H

#include "hdf5/column.h"
#include "hdf5/string_heap.h"
#include "result/hdf5_layout.h"
#include "result/read/part_reader.h"

/* Starts zeroed but for the first four. */
typedef struct field_reader {
    const part_file *part;
    size_t index;
    size_t most_rows; /* to read at a time */
    size_t most_bytes;
    field_layout layout;
    size_t width;          /* 0 where sizes vary */
    column_reader data;    /* not open if no pair has a value */
    column_reader offsets; /* not open for strings */
    column_reader marks;   /* open only if some rows are null */
    buffer bytes;          /* these two are of the rows that were read last */
    buffer marked;
    buffer bounds; /* the offsets of some rows ahead, and of their end */
    size_t bounds_used;
    buffer refs; /* a chunk of strings */
    size_t refs_used;
    heap_reader heap;
    buffer batch_offsets;
} field_reader;

bool field_open(field_reader *field, h5_file *file, failure *why);

/* Before any reading: moves to a row that the field has. */
bool field_skip(field_reader *field, uint64_t rows, failure *why);

/* Lowers `count`, which must not exceed the rows left, to what it should read at a time. */
bool field_limit(field_reader *field, size_t *count, failure *why);

/* Reads that many rows, after field_limit. Then one of the next two gives them, once. */
bool field_read(field_reader *field, size_t count, failure *why);
bool field_as_column(field_reader *field, size_t count, mr_column *column, failure *why);

/* Sets the keys or the values of pairs. */
void field_as_records(const field_reader *field, record *rows, size_t count);

void field_close(field_reader *field);

#endif
