/* An array result as a table. Each cell is a row: its coordinates, then its value in each array. */
#ifndef RESULT_ARRAY_ARRAY_ROWS_H
#define RESULT_ARRAY_ARRAY_ROWS_H

#include "result/array/array_set.h"
#include "result/read/part_reader.h"

/* The manifest of such a table, without parts; NULL without memory. `sums` has a checksum for each
 * item of the set, and `exceeds_int64` says whether one of its values does. */
json_t *array_rows_describe(const array_set *set, const uint64_t *sums, const bool *exceeds_int64,
                            storage stored, const provenance *origin);

batch_source *array_rows_open(const part_file *part, const part_selection *wanted, failure *why);

#endif
