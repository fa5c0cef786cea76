/* Rows by Apache Arrow's C stream interface, which fixes the layout of these structs. */
#ifndef PYTHON_ARROW_STREAM_H
#define PYTHON_ARROW_STREAM_H

#include "row_source.h"

typedef struct arrow_schema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t child_count;
    struct arrow_schema **children;
    struct arrow_schema *dictionary;
    void (*release)(struct arrow_schema *self);
    void *owned;
} arrow_schema;

typedef struct arrow_array {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t buffer_count;
    int64_t child_count;
    const void **buffers;
    struct arrow_array **children;
    struct arrow_array *dictionary;
    void (*release)(struct arrow_array *self);
    void *owned;
} arrow_array;

typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *self, arrow_schema *out);
    int (*get_next)(struct arrow_stream *self, arrow_array *out);
    const char *(*get_last_error)(struct arrow_stream *self);
    void (*release)(struct arrow_stream *self);
    void *owned;
} arrow_stream;

/* Takes over the reader. The stream never calls Python, so any thread may use and release it. */
arrow_stream arrow_stream_of(chunk_reader *reader);

#endif
