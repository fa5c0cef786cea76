/* What the head of a CSV file says about the rest. */
#ifndef INPUT_PARSER_CSV_LAYOUT_H
#define INPUT_PARSER_CSV_LAYOUT_H

#include "input/parser/csv_syntax.h"

enum {
    CSV_HEAD_SIZE = 64 * 1024,
    CSV_SAMPLES = 4
};

/* Starts zeroed. */
typedef struct csv_layout {
    csv_syntax syntax;
    number_style style;
    bool padded;           /* a space follows each separator, and is no part of the text */
    bool stray_quotes;     /* the head has quotes within unquoted fields */
    bool quotes_all;       /* even nulls, which are then written as "" */
    bool keeps_empty_rows; /* a row of only separators is a row of nulls */
    bool checks_totals;    /* a last row that begins with Total is not just data */
    bool is_exact;         /* see csv_header_is_exact */
    name_index columns;
    buffer quotes_text; /* for each column, a byte: whether "12" is text there */
    size_t width;       /* the most fields of a row; those after the columns must be empty */
    buffer header;      /* as it is written; empty if a row like it is data */
    uint64_t header_start;
    uint64_t data_start;
    uint64_t samples[CSV_SAMPLES]; /* where the probe guessed that records start; or 0 */
} csv_layout;

/* Leaves `samples` to the caller. */
bool csv_layout_detect(const table_request *request, table_window *window, csv_layout *layout,
                       uint64_t *title_lines, failure *why);

void csv_layout_encode(const csv_layout *layout, buffer *out);
bool csv_layout_decode(mr_bytes encoded, csv_layout *layout, failure *why);
void csv_layout_free(csv_layout *layout);

#endif
