/* The rows of a result, or of one table file, for mr.open. Nothing here calls Python. */
#ifndef PYTHON_ROW_SOURCE_H
#define PYTHON_ROW_SOURCE_H

#include <stdatomic.h>

#include "result/read/reader.h"
#include "table_file.h"

/* Arrow's streams outlive Python's objects and end on any thread, so it counts its references. */
typedef struct row_source {
    atomic_size_t references;
    result *stored; /* one of these two is NULL */
    table_file *file;
    mr_schema *columns;
    size_t memory;
} row_source;

row_source *row_source_open(const char *path, table_file_kind kind, size_t memory, failure *why);
void row_source_release(row_source *source);

/* Pairs hold bytes. This reads them, and makes each column text if all of it is UTF-8. */
bool row_source_find_text(row_source *source, failure *why);

/* Checks the coordinates of an array result, and these columns. */
bool row_source_check_arrays(const row_source *source, const size_t *columns, size_t count,
                             failure *why);

/* One column of a chunk. Arrow lets a consumer keep some columns and release the others. */
typedef struct chunk_column {
    mr_field field;
    mr_schema schema;
    mr_builder *builder;
    mr_column values;
} chunk_column;

void chunk_column_free(chunk_column *column);

/* One pass over some columns of all the rows, in the order that `cat` prints. */
typedef struct chunk_reader {
    row_source *source;
    size_t *chosen;
    size_t count;
    size_t most_rows;
    batch_source *batches; /* NULL before the first chunk and after the last */
    const mr_batch *batch;
    size_t used; /* of its rows */
    bool has_ended;
    failure why; /* once it is set, the reader gives no more */
} chunk_reader;

chunk_reader *chunk_reader_new(row_source *source, const size_t *chosen, size_t count,
                               size_t most_rows);
void chunk_reader_free(chunk_reader *reader);

/* Gives the caller `count` columns, and returns their length: 0 at the end, or on a failure. */
size_t chunk_reader_next(chunk_reader *reader, chunk_column **columns);

#endif
