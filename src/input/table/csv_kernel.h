/* The loop over every byte of CSV, once for each instruction set. */
#ifndef INPUT_TABLE_CSV_KERNEL_H
#define INPUT_TABLE_CSV_KERNEL_H

#include "input/table/csv_syntax.h"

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

/* The text starts a record, and 64 bytes after it are readable. */
typedef void csv_kernel(csv_syntax syntax, mr_bytes text, csv_index *index);

/* Lists the kernels that this CPU can run, the fastest first, and returns how many. */
size_t csv_kernel_list(csv_kernel *usable[CSV_MOST_KERNELS]);

#endif
