/* millrace cat --top: the rows with the largest values. */
#ifndef APPS_MILLRACE_TOP_ROWS_H
#define APPS_MILLRACE_TOP_ROWS_H

#include "result/read/reader.h"
#include "result/write/format_writer.h"

/* Numbers come first, the largest leading; then other text, in falling order; then NaN, and last
 * rows without a value. Ties go by key. The values of a table are the column `by` or, if that is
 * NULL, its last column of numbers. */
bool top_rows_print(const result *opened, uint64_t wanted, const char *by,
                    const writer_settings *printed, failure *why);

#endif
