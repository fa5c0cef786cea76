/* A table's rows as lines of CSV, TSV or JSON. Cells are made a column at a time, then joined. */
#ifndef RESULT_RENDER_TABLE_TEXT_H
#define RESULT_RENDER_TABLE_TEXT_H

#include "result/render/cells.h"

typedef struct table_text {
    mr_schema columns; /* borrowed */
    cell_writer cells;
    size_t *cell_ends;
    size_t *name_ends; /* of what precedes each cell in JSON, at the start of the cells' text */
    size_t most_rows;
    size_t memory; /* for the escapes in one row: 1/16 of --memory, or 0 for any number */
    size_t line_ends[BATCH_MOST_ROWS];
} table_text;

/* Free it after a failure too. */
bool table_text_init(table_text *table, mr_schema columns, text_dialect dialect, failure *why);
void table_text_free(table_text *table);

/* Appends the header, if the dialect has one. For `exact`, see csv_header_is_exact. */
void table_text_header(const mr_schema *columns, text_dialect dialect, bool exact, buffer *out);

/* Appends rows from `first`, as many as fit the cache, and sets `line_ends` to where each ends in
 * `out`. Returns their number, or 0 after a failure. */
size_t table_text_rows(table_text *table, const mr_batch *batch, size_t first, buffer *out,
                       failure *why);

#endif
