/* The text of a column's values, end to end, as CSV or JSON has it. */
#ifndef RESULT_RENDER_CELLS_H
#define RESULT_RENDER_CELLS_H

#include "record/batch.h"
#include "result/text_dialect.h"

typedef struct cell_writer {
    text_dialect dialect;
    bool is_only_column;
    buffer text;
    buffer escaped;
    bool needs_exact; /* see csv_header_is_exact */
} cell_writer;

/* Some rows of a column. */
typedef struct cell_range {
    const mr_field *field;
    const mr_column *column;
    size_t first;
    size_t count;
    size_t *ends; /* gets where each cell ends in the text */
} cell_range;

/* Lack of memory shows in the writer's text. */
void cells_append(cell_writer *cells, cell_range range);

/* The types of variable or fixed bytes, in text_cells.c. */
void cells_append_text(cell_writer *cells, cell_range range);

bool bytes_need_escapes(mr_bytes bytes);

/* A column's name as a header or a JSON object has it. */
void cells_append_name(cell_writer *cells, const char *name, bool force_quotes);

static inline mr_bytes cell_null(const cell_writer *cells)
{
    return mr_string(cells->dialect.separator == 0 ? "null" : "");
}

#endif
