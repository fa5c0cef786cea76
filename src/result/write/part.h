/* Writing one reducer's rows to a file. */
#ifndef RESULT_WRITE_PART_H
#define RESULT_WRITE_PART_H

#include "base/buffer.h"
#include "record/schema.h"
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

typedef struct part_request {
    const output_spec *output;
    result_schema schema;
    bool trust_order; /* the rows are known to come in the schema's order: skip the check */
} part_request;

/* Writes parts one after another, keeping its buffers. For a folder they are the final files; for
 * other outputs, packed HDF5 that the commit merges. */
typedef struct part_writer part_writer;

part_writer *part_writer_new(const part_request *request, failure *why);
void part_writer_free(part_writer *writer);

bool part_writer_begin(part_writer *writer, const char *path, failure *why);

/* The caller has checked the sizes of numbers and fixed bytes against the schema. Keys that break
 * ORDER_BYTES or ORDER_NUMERIC make the part, and so the result, ORDER_CUSTOM. */
bool part_writer_add(part_writer *writer, mr_bytes key, mr_bytes value, failure *why);

/* Closes the file without syncing it. */
bool part_writer_end(part_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why);

/* Closes and removes an unfinished part, if there is one. */
void part_writer_abandon(part_writer *writer);

/* Reads a part back and compares it with its summary: for parts that an earlier run left. */
bool part_verify(const char *path, const output_spec *output, const part_summary *summary,
                 failure *why);

#endif
