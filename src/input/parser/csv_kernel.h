/* The hottest loops of CSV, once for each instruction set. */
#ifndef INPUT_PARSER_CSV_KERNEL_H
#define INPUT_PARSER_CSV_KERNEL_H

#include "input/parser/csv_syntax.h"

enum {
    CSV_INDEX_FIELDS = 256 * 1024, /* indexing stops after this many */
    CSV_INDEX_SLACK = 128,
    CSV_MOST_KERNELS = 2
};

/* Each array has room for CSV_INDEX_FIELDS + CSV_INDEX_SLACK. */
typedef struct csv_index {
    uint32_t *field_ends;  /* where each separator and line end is; CRLF is at its CR */
    uint32_t *record_ends; /* for each record, how many fields have ended with it */
    size_t fields;
    size_t records;
    size_t error; /* where text follows a closing quote, which stops indexing; or SIZE_MAX */
    bool has_quotes;
    bool beyond_ascii; /* may be set by bytes after the text */
} csv_index;

/* One column of some rows. */
typedef struct csv_fields {
    const char *text;
    const uint32_t *ends;
    const uint32_t *first_fields;
    const uint32_t *starts; /* NULL but for the first column */
} csv_fields;

/* With its quotes. 64 bytes after it are readable. */
static inline mr_bytes csv_field_at(csv_fields fields, size_t row)
{
    const uint32_t *end = fields.ends + fields.first_fields[row];
    uint32_t start = fields.starts != NULL ? fields.starts[row] : end[-1] + 1;
    return mr_bytes_of(fields.text + start, end[0] - start);
}

typedef struct csv_kernel {
    /* The text starts a record, and 64 bytes after it are readable. */
    void (*index)(csv_syntax syntax, mr_bytes text, csv_index *index);

    /* Converts short, plain integers from `row` on, and returns the row at which it gave up. NULL
     * without vector instructions. */
    size_t (*parse_integers)(const csv_fields *fields, size_t row, size_t rows, int64_t *out);
} csv_kernel;

/* Lists the kernels that this CPU can run, the fastest first, and returns how many. */
size_t csv_kernel_list(const csv_kernel *usable[CSV_MOST_KERNELS]);

#endif
