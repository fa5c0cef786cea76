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
    SPLIT_UNKNOWN  /* tabs or line ends within the rows hide their bounds */
} line_split;

/* What the commit needs to know of a part. Other layers read only `rows` and `bytes`. */
typedef struct part_summary {
    uint64_t rows;
    uint64_t bytes; /* of the file */
    uint64_t checksum;
    uint64_t largest_row; /* in bytes, as stored */
    bool unordered;
    bool holds_nul; /* noticed only where the output's layout is strings */
    line_split split;
} part_summary;

void part_summary_encode(const part_summary *summary, buffer *out);
void part_summary_decode(cursor *in, part_summary *summary);

/* How the rows of a file are stored. */
typedef struct storage {
    output_format format;
    output_layout layout;
    bool compress;
} storage;

/* How the parts for this output are stored. */
storage part_storage(const output_spec *output);

typedef struct part_name {
    char text[40];
} part_name;

/* Such as "part-00007.h5". */
part_name part_name_of(size_t index, output_format format);
bool part_name_matches(const char *name);

#endif
