/* Cutting a range of a CSV file into rows and fields, a batch at a time. */
#ifndef INPUT_PARSER_CSV_READER_H
#define INPUT_PARSER_CSV_READER_H

#include "input/parser/csv_kernel.h"
#include "input/parser/csv_layout.h"
#include "record/batch.h"

typedef struct csv_reader {
    const table_request *request;
    const csv_layout *layout;
    table_window *window;
    const csv_kernel *kernel;
    uint64_t rows_left_out;
    uint64_t bad_rows;

    /* The bytes that are indexed. */
    mr_bytes text;
    uint64_t offset;
    bool ends_file;
    csv_index index;
    size_t next_record;
    size_t next_start; /* of that record, in the text */
    size_t chunk_size; /* about a batch */

    /* The batch. */
    size_t rows;
    uint32_t starts[BATCH_MOST_ROWS];
    uint32_t first_fields[BATCH_MOST_ROWS];
} csv_reader;

/* Close it even if this fails. */
bool csv_reader_open(csv_reader *reader, const table_request *request, const csv_layout *layout,
                     table_window *window, failure *why);
void csv_reader_close(csv_reader *reader);

/* Finds the next rows. There are none at the end of the range. */
bool csv_reader_next(csv_reader *reader, failure *why);

static inline csv_fields csv_reader_fields(const csv_reader *reader, size_t column)
{
    return (csv_fields){reader->text.data, reader->index.field_ends + column, reader->first_fields,
                        column == 0 ? reader->starts : NULL};
}

/* Appends a column of the batch to the target. */
bool csv_convert_column(const csv_reader *reader, size_t column, const column_target *target,
                        failure *why);

/* Notes the kinds of value in a column of the batch. */
bool csv_scan_column(const csv_reader *reader, size_t column, table_evidence *evidence,
                     size_t entry, failure *why);

#endif
