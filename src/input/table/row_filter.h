/* Keeps the rows that meet every condition, comparing a column at a time as SQL does. */
#ifndef INPUT_TABLE_ROW_FILTER_H
#define INPUT_TABLE_ROW_FILTER_H

#include <millrace/batch.h>

#include "input/table/condition.h"

typedef struct row_filter row_filter;

/* Adds a condition on a column, and makes `*filter` if that is NULL. Refuses a value that does not
 * suit the field; text that has no values suits any. Borrows the condition. */
bool row_filter_add(row_filter **filter, const row_condition *test, size_t column,
                    const mr_field *field, bool has_values, failure *why);
void row_filter_free(row_filter *filter);

/* Lists the rows that pass in `rows`, which has room for all. Without a filter all pass. Not for
 * two threads at once. */
bool row_filter_select(row_filter *filter, const mr_batch *batch, uint32_t *rows, size_t *count,
                       failure *why);

#endif
