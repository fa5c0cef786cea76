/* Apache's Parquet library, for C. Only library.cpp includes its headers, which are slow. */
#ifndef PARQUET_SERVER_LIBRARY_H
#define PARQUET_SERVER_LIBRARY_H

#include <millrace/batch.h>

#include "base/failure.h"

typedef enum physical_type {
    PHYSICAL_BOOL,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES, /* a value is a stored_bytes */
    PHYSICAL_FIXED  /* a value is a pointer */
} physical_type;

typedef struct stored_bytes {
    uint32_t size;
    const char *data;
} stored_bytes;

typedef enum logical_type {
    LOGICAL_OTHER,
    LOGICAL_NULL,
    LOGICAL_BOOL,
    LOGICAL_SIGNED, /* also a decimal */
    LOGICAL_UNSIGNED,
    LOGICAL_REAL,
    LOGICAL_DATE,
    LOGICAL_TIMESTAMP,
    LOGICAL_TEXT,
    LOGICAL_BYTES,
    LOGICAL_UUID
} logical_type;

typedef struct stored_column {
    const char *name;
    const char *type_name;
    int leaf;
    physical_type physical;
    logical_type logical;
    int width; /* of PHYSICAL_FIXED */
    int scale; /* digits after the point, of a decimal or of a timestamp's seconds */
    bool utc;
    bool is_list;
    uint32_t length;     /* of a list, if it is fixed */
    int16_t value_level; /* the definition level of a value that is not null */
    int16_t list_level;  /* that of an empty list */
} stored_column;

typedef struct stored_table {
    const stored_column *columns;
    size_t count;
    const uint64_t *group_starts; /* the first row of each row group, then the number of rows */
    size_t group_count;
    uint64_t bytes; /* about, once unpacked */
} stored_table;

/* Values that are not null, and the levels of all. Bytes last until the column is next read. */
typedef struct value_chunk {
    size_t capacity;
    size_t level_count; /* 0 at the end of the row group */
    size_t value_count;
    int16_t *definitions;
    int16_t *repetitions;
    void *values;
} value_chunk;

typedef struct library_input library_input;
typedef struct library_output library_output;

/* Both kinds of file take over the descriptor. */
library_input *library_open(int fd, size_t memory, stored_table *table, failure *why);
bool library_start_group(library_input *input, size_t group, failure *why);
bool library_read(library_input *input, int leaf, value_chunk *chunk, failure *why);
void library_close_input(library_input *input);

library_output *library_create(int fd, size_t memory, const mr_schema *schema, failure *why);
bool library_write(library_output *output, const mr_batch *batch, failure *why);
bool library_finish(library_output *output, failure *why);
void library_close_output(library_output *output);

#endif
