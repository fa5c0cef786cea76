/* Rows with named, typed columns, a batch at a time. Nothing here is collective.
 *
 * A column's buffers are laid out as in Apache Arrow, so NumPy, pandas and Parquet need no copy. */
#ifndef MILLRACE_BATCH_H
#define MILLRACE_BATCH_H

#include <millrace/types.h>

/* The name and type of a column. */
typedef struct mr_field {
    const char *name;
    mr_type type;
    uint32_t length; /* for a vector of MR_INT64 or MR_DOUBLE, its number of elements; else 0 */
    bool nullable;
    bool descending; /* for a column of the key */
    bool utc;        /* an MR_TIMESTAMP is an instant, rather than a time on some clock */
} mr_field;

/* The first `key_count` columns are the key. Keys sort column by column: nulls last, text by its
 * bytes, and NaN above all numbers. A key holds -0 as 0. */
typedef struct mr_schema {
    const mr_field *fields;
    size_t count;
    size_t key_count;
} mr_schema;

typedef struct mr_column {
    const uint8_t *validity; /* a bit for each row, 0 for a null; NULL if no row is null */
    const int32_t *offsets;  /* for MR_TEXT and MR_BYTES: row i is from offsets[i] to [i + 1] */
    const void *data;        /* aligned values, end to end; for MR_BOOL, a bit for each row */
} mr_column;

/* It has one column for each field. What a null row holds in `data` is unspecified. */
typedef struct mr_batch {
    const mr_schema *schema;
    const mr_column *columns;
    size_t rows;
} mr_batch;

static inline bool mr_is_null(const mr_column *column, size_t row)
{
    return column->validity != NULL && (column->validity[row / 8] >> row % 8 & 1) == 0;
}

/* For MR_INT64 and MR_TIMESTAMP. Element j of a vector is at row * length + j. */
static inline int64_t mr_int_at(const mr_column *column, size_t row)
{
    return ((const int64_t *)column->data)[row];
}

static inline double mr_double_at(const mr_column *column, size_t row)
{
    return ((const double *)column->data)[row];
}

static inline int32_t mr_date_at(const mr_column *column, size_t row)
{
    return ((const int32_t *)column->data)[row];
}

static inline bool mr_bool_at(const mr_column *column, size_t row)
{
    return (((const uint8_t *)column->data)[row / 8] >> row % 8 & 1) != 0;
}

/* For MR_TEXT and MR_BYTES. */
static inline mr_bytes mr_bytes_at(const mr_column *column, size_t row)
{
    const int32_t *at = column->offsets + row;
    return mr_bytes_of((const char *)column->data + at[0], (size_t)(at[1] - at[0]));
}

/* Makes batches by appending to each column. It remembers running out of memory, and the batch that
 * it then gives is NULL, which fails the task that emits it. */
typedef struct mr_builder mr_builder;

/* Borrows the schema. NULL without memory, which the other calls accept. */
MR_API mr_builder *mr_builder_new(const mr_schema *schema);
MR_API void mr_builder_free(mr_builder *builder);

/* A value is its bytes as a column holds them, but one byte for MR_BOOL. A null is mr_no_value. */
MR_API void mr_builder_add(mr_builder *builder, size_t column, mr_bytes value);

/* Appends these rows of a column of the same type. MR_NULL_ROW stands for a null. */
#define MR_NULL_ROW UINT32_MAX
MR_API void mr_builder_gather(mr_builder *builder, size_t column, const mr_column *from,
                              const uint32_t *rows, size_t count);

/* Whether it holds as much as a batch should. */
MR_API bool mr_builder_is_full(const mr_builder *builder);

/* Gives the rows and starts afresh. They last until the next call. All columns must be as long. */
MR_API const mr_batch *mr_builder_take(mr_builder *builder);

/* One value, as mr_builder_add takes it. */
MR_API mr_bytes mr_value_at(const mr_field *field, const mr_column *column, size_t row);

#endif
