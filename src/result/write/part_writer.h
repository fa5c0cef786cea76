/* Writing one reducer's rows to a file. */
#ifndef RESULT_WRITE_PART_WRITER_H
#define RESULT_WRITE_PART_WRITER_H

#include "result/part.h"

typedef struct part_request {
    const output_spec *output;
    result_schema schema;
    bool trust_order; /* the rows are known to come in the schema's order: skip the check */
    bool in_sequence; /* and so do the parts, one after another */
    size_t memory;    /* as in writer_settings */
} part_request;

/* Writes parts one after another, keeping its buffers. For a folder they are the final files; for
 * other outputs, what the commit joins or merges (see part_form). */
typedef struct part_writer part_writer;

part_writer *part_writer_new(const part_request *request, failure *why);
void part_writer_free(part_writer *writer);

bool part_writer_begin(part_writer *writer, const char *path, failure *why);

/* The caller has checked the sizes of numbers and fixed bytes against the schema. Keys that break
 * ORDER_BYTES or ORDER_NUMERIC make the part, and so the result, ORDER_CUSTOM. */
bool part_writer_add(part_writer *writer, mr_bytes key, mr_bytes value, failure *why);

/* The batch has the columns of the schema, and nulls only in those that are nullable. */
bool part_writer_add_batch(part_writer *writer, const mr_batch *batch, failure *why);

/* Closes the file without syncing it. */
bool part_writer_end(part_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why);

/* Closes and removes an unfinished part, if there is one. */
void part_writer_abandon(part_writer *writer);

#endif
