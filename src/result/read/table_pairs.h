/* A table's rows as pairs of text, for what knows only keys and values.
 *
 * The key is the table's key or, if it has none, its first column; the value is the other columns.
 * One column is its own text, and several are a line of TSV. A lone null is empty, or no value. */
#ifndef RESULT_READ_TABLE_PAIRS_H
#define RESULT_READ_TABLE_PAIRS_H

#include "result/read/range.h"

typedef struct table_pairs table_pairs;

/* Borrows the schema's fields, and `why` for the failures of table_pairs_visit. */
table_pairs *table_pairs_new(const mr_schema *table, row_visit_fn *visit, void *context,
                             failure *why);
void table_pairs_free(table_pairs *pairs);

/* A batch_visit_fn, which hands each row to `visit`. */
bool table_pairs_visit(void *pairs, const mr_batch *batch, uint64_t first_number);

#endif
