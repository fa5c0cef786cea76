/* A part is the file that holds one reducer's rows. This is what describes one. */
#ifndef RESULT_PART_H
#define RESULT_PART_H

#include "base/buffer.h"
#include "result/output.h"

/* Where the key ends in the lines of a text part, whose keys and values are not escaped. */
typedef enum line_split {
    SPLIT_FIRST_TAB,
    SPLIT_LAST_TAB,
    SPLIT_NOWHERE, /* no row has a value */
    SPLIT_COLUMNS, /* rows are CSV, and need no such help */
    SPLIT_UNKNOWN  /* tabs or line ends within the rows hide their bounds */
} line_split;

/* What a part holds. All but the first are steps towards one file, or printed rows. */
typedef enum part_form {
    PART_FINAL,
    PART_FRAGMENT,    /* a stretch of the text, compressed if that is, and without the header */
    PART_KEYED_LINES, /* in packed HDF5, each row's key and its line, to be merged */
    PART_ROWS         /* in packed HDF5, for rank 0 to write in the output's format */
} part_form;

/* What the commit needs to know of a part. Other layers read only `rows` and `bytes`. */
typedef struct part_summary {
    uint64_t rows;
    uint64_t bytes; /* of the file */
    uint64_t checksum;
    uint64_t largest_row; /* in bytes, as stored */
    bool unordered;
    bool holds_nul; /* noticed only where the output's layout is strings */
    line_split split;
    part_form form;
    bool needs_exact; /* see csv_header_is_exact */
} part_summary;

void part_summary_encode(const part_summary *summary, buffer *out);
void part_summary_decode(cursor *in, part_summary *summary);

/* How the rows of a file are stored. */
typedef struct storage {
    output_format format;
    output_layout layout;
    bool compress;
    compression codec;
    bool spreadsheet;
    bool is_hadoop;
} storage;

/* `in_sequence` if the parts, one after another, are known to be in the result's order. */
part_form part_form_for(const output_spec *output, const result_schema *schema, bool in_sequence);

/* How such a part for this output is stored. */
storage part_storage(const output_spec *output, part_form form);

static inline result_schema keyed_lines_schema(const result_schema *rows)
{
    return (result_schema){.key = rows->key, .value = MR_BYTES, .order = rows->order};
}

typedef struct part_name {
    char text[56];
} part_name;

/* Such as "part-00007.h5". */
part_name part_name_of(size_t index, storage stored);
bool part_name_matches(const char *name);

#endif
