/* Making one stream of the rows of many parts. */
#ifndef RESULT_READ_MERGE_H
#define RESULT_READ_MERGE_H

#include "base/interrupt.h"
#include "result/read/spill.h"

typedef struct merge_request {
    const part_file *parts; /* they outlive the stream */
    size_t part_count;
    result_schema schema; /* parts are merged if it is sorted, and joined in turn if not */
    size_t memory;
    const char *spill_folder;
} merge_request;

row_stream *merge_parts(const merge_request *request, failure *why);

/* A part or, where that is NULL, a spilled run. */
typedef struct merge_input {
    const part_file *part;
    spill_run run;
    uint64_t largest_row;
} merge_input;

/* Reads all the inputs at once if the schema is sorted, the earlier one winning a tie. */
row_stream *merge_inputs(const merge_input *inputs, size_t count, const result_schema *schema,
                         const spill_file *spilled, failure *why);

/* Has the stream fail soon after a signal. `stop` may be NULL. */
void merge_stop_on(row_stream *rows, const interrupt *stop);

/* Has the stream close the spill file that it reads. */
void merge_adopt_spill(row_stream *rows, spill_file *spilled);

#endif
