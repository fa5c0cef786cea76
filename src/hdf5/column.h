/* One HDF5 dataset, written or read from front to back. */
#ifndef HDF5_COLUMN_H
#define HDF5_COLUMN_H

#include <millrace/batch.h>

#include "base/buffer.h"
#include "base/copy.h"
#include "base/hash.h"
#include "hdf5/file.h"

typedef int64_t h5_id; /* HDF5's hid_t */

/* A range of a file. */
typedef struct h5_run {
    uint64_t address;
    uint64_t size;
} h5_run;

typedef enum cell_kind {
    CELL_BYTE,
    CELL_RECORD, /* a row of `width` bytes, in two dimensions */
    CELL_BOOL,   /* h5py's enumeration, of one byte */
    CELL_INT32,
    CELL_INT64,
    CELL_UINT64,
    CELL_DOUBLE,
    CELL_INT64_VECTOR, /* these two have two dimensions too */
    CELL_DOUBLE_VECTOR,
    CELL_STRING, /* a string_ref */
    CELL_BLOB    /* likewise, to a sequence of bytes, which may hold NULs */
} cell_kind;

typedef struct column_shape {
    const char *name;
    cell_kind kind;
    size_t width; /* of a cell */
} column_shape;

/* The shape of a column with a cell for each row. Bytes are strings unless `has_blobs`. */
column_shape column_shape_of(const char *name, const mr_field *field, bool has_blobs);

/* Starts zeroed, and serves one file after another. The dataset is made only once the cells
 * outgrow the buffer, or at the end, so that a short column is stored without padding. */
typedef struct column_writer {
    char *next;
    char *limit;
    char *start;
    h5_file *file;
    column_shape shape;
    h5_id dataset;
    bool exists;
    bool grows;
    bool compress;
    bool check_nul;
    bool holds_nul;
    size_t chunk_size;
    uint64_t stored; /* bytes in the dataset */
    checksum *sum;   /* borrowed, or NULL */
    buffer scratch;
    struct file_extent *extent; /* in place of `file`, for a piece of a dataset */
} column_writer;

static inline bool column_is_open(const column_writer *column)
{
    return column->file != NULL || column->extent != NULL;
}

/* Cells are added to `sum` as they are stored. */
bool column_begin(column_writer *column, h5_file *file, column_shape shape, bool compress,
                  checksum *sum, failure *why);

/* Makes a dataset of `size` bytes that are not written, and lie in one run from `*address` on. */
bool column_allocate(h5_file *file, column_shape shape, uint64_t size, uint64_t *address,
                     failure *why);

/* As column_begin, for a range of such a dataset. It calls no HDF5. */
bool column_begin_piece(column_writer *column, struct file_extent *extent, column_shape shape,
                        checksum *sum, failure *why);
bool column_overflow(column_writer *column, const char *data, size_t size, failure *why);
bool column_end(column_writer *column, failure *why);
void column_abandon(column_writer *column);
void column_writer_free(column_writer *column);

/* Takes whole cells. */
static inline bool column_add(column_writer *column, const void *data, size_t size, failure *why)
{
    char *place = column->next;
    if (size > (size_t)(column->limit - place)) {
        return column_overflow(column, data, size, why);
    }
    column->next = place + size;
    copy_field(place, data, size);
    return true;
}

/* Starts zeroed. */
typedef struct column_reader {
    h5_file *file;
    column_shape shape;
    h5_id dataset;
    h5_id type;
    h5_id space;
    uint64_t length;
    uint64_t position;
    uint64_t chunk_length; /* 0 if it is not chunked */
    bool filtered;
} column_reader;

typedef enum column_presence {
    COLUMN_ABSENT,
    COLUMN_DATASET,
    COLUMN_GROUP
} column_presence;

bool column_find(h5_file *file, const char *name, column_presence *presence, failure *why);

/* Fails unless the dataset has this shape. */
bool column_open(column_reader *column, h5_file *file, column_shape shape, failure *why);

/* Appends the next `count` cells. */
bool column_read(column_reader *column, uint64_t count, buffer *cells, failure *why);

/* Replaces `cells` by the next chunk's, as they are stored: HDF5 does not follow them. */
bool column_read_chunk(column_reader *column, buffer *cells, failure *why);

void column_close(column_reader *column);

#endif
