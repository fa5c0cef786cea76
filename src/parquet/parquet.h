/* Reading and writing Parquet files. Any thread may call these; the calls take turns.
 *
 * Apache's library runs in a child process, millrace-parquet, which starts on first use. It needs
 * its own builds of libstdc++, OpenSSL and curl, and a process can load only one of each: MPI's
 * plugins or the user's program may already have loaded the system's. */
#ifndef PARQUET_PARQUET_H
#define PARQUET_PARQUET_H

#include <millrace/batch.h>

#include "base/buffer.h"

/* Refuses if this build has no Parquet. */
bool parquet_check_available(failure *why);

typedef struct parquet_column {
    mr_field field;
    bool only_nulls;        /* it has no type of its own, and can be read as any */
    const char *unreadable; /* the name of its type, if no mr_type can hold it; else NULL */
} parquet_column;

/* Starts zeroed. Members of structs are columns of their own, named a.b. */
typedef struct parquet_description {
    parquet_column *columns;
    size_t count;
    uint64_t rows;
    uint64_t bytes; /* about, once unpacked */
    buffer memory;
} parquet_description;

bool parquet_describe(const char *path, parquet_description *description, failure *why);
void parquet_description_free(parquet_description *description);

typedef struct parquet_request {
    const char *path;
    const mr_schema *schema; /* a column that the file lacks is null */
    /* The row groups that begin from row `start` up to `end` are read, whole. */
    uint64_t start;
    uint64_t end;
    size_t memory; /* for pages */
} parquet_request;

typedef struct parquet_reader parquet_reader;

/* Borrows the path and the schema. */
parquet_reader *parquet_reader_open(const parquet_request *request, failure *why);
void parquet_reader_close(parquet_reader *reader);

/* The next rows, which last until the next call; none at the end; NULL on failure. `first_row` is
 * their place in the file, from 0. */
const mr_batch *parquet_reader_next(parquet_reader *reader, uint64_t *first_row, failure *why);

typedef struct parquet_writer parquet_writer;

/* Writes to `fd`, which stays the caller's. Borrows `path`, which is only for messages. A row group
 * is held in `memory` until it is written. */
parquet_writer *parquet_writer_open(int fd, const char *path, const mr_schema *schema,
                                    size_t memory, failure *why);
bool parquet_writer_add(parquet_writer *writer, const mr_batch *batch, failure *why);
bool parquet_writer_finish(parquet_writer *writer, failure *why);
void parquet_writer_close(parquet_writer *writer);

#endif
