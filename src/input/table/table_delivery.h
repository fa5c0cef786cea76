/* What all formats of table share when the engine reads them. */
#ifndef INPUT_TABLE_TABLE_DELIVERY_H
#define INPUT_TABLE_TABLE_DELIVERY_H

#include "input/file_format.h"

static inline const input_table *table_of(const file_context *context)
{
    return &context->format->tables->tables[context->file.table];
}

static inline bool table_refuse_as_records(const char *path, failure *why)
{
    return refuse(why, "%s is not a CSV or TSV file, so it has no header line", path);
}

/* The request to read the context's range. It lacks the source and the layout. */
table_request table_request_for(const file_context *context);

/* Warns of the wanted columns that a file lacks. */
void table_note_missing(const file_context *context, const table_evidence *in_file);

/* Hands the rows of one file to the job. */
typedef struct table_delivery {
    file_context *context;
    bool is_dry;        /* the rows are only checked */
    mr_column *columns; /* as the job asked for them */
    bool is_counted;
    mr_builder *chosen; /* for single records, and for the rows that --where keeps */
    buffer kept;        /* their places in the batch */
    buffer lines;       /* for --column */
} table_delivery;

/* Close it even if this fails. */
bool table_delivery_open(table_delivery *self, file_context *context, bool is_dry, failure *why);
void table_delivery_close(table_delivery *self);

/* Where a row of the batch is in its file. */
static inline uint64_t table_row_offset(const table_rows *rows, size_t row)
{
    return rows->offset + (rows->starts != NULL ? rows->starts[row] : row);
}

/* column_text.c: hands over the listed rows of the table's one column as text. */
bool table_deliver_text(table_delivery *self, const table_rows *rows, const uint32_t *kept,
                        size_t count, failure *why);

/* A table_sink's `take_record`. */
bool table_deliver_record(void *context, mr_bytes text, uint64_t offset, bool is_header);

/* A table_sink's `take`, for batches with the columns of the table's `read`. */
bool table_deliver(void *context, const table_rows *rows, failure *why);

#endif
