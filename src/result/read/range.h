/* Visiting a result's rows: all of them, or a range, so that several ranks can share it. */
#ifndef RESULT_READ_RANGE_H
#define RESULT_READ_RANGE_H

#include "result/read/part_reader.h"
#include "result/read/reader.h"

typedef struct row_range {
    uint64_t first;
    uint64_t end;
} row_range;

/* These return false to stop early, which is no failure. */
typedef bool row_visit_fn(void *context, const record *row, uint64_t number);
typedef bool batch_visit_fn(void *context, const mr_batch *batch, uint64_t first_number);

/* Visits the rows from `first` up to `end`, numbered through one part after another.
 *
 * Ranges that tile the result visit each row once, and between them check every checksum: the range
 * with a part's first row reads that part to its end. It also visits all the rows of a text part,
 * in which no other row can be found by its number. */
bool result_visit_rows(const result *opened, row_range rows, row_visit_fn *visit, void *context,
                       failure *why);

/* Likewise, with only these distinct columns of schema_columns, or all if `columns` is NULL. */
bool result_visit_batches(const result *opened, row_range rows, const size_t *columns, size_t count,
                          batch_visit_fn *visit, void *context, failure *why);

/* These two visit every row, in the order that `cat` prints. See result_all_parts. */
bool result_visit_merged_rows(const part_merge_request *parts, row_visit_fn *visit, void *context,
                              failure *why);
bool result_visit_merged_batches(const part_merge_request *parts, batch_visit_fn *visit,
                                 void *context, failure *why);

#endif
