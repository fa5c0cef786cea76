/* Finding where records start in the middle of a CSV file. */
#ifndef INPUT_PARSER_CSV_SPLIT_H
#define INPUT_PARSER_CSV_SPLIT_H

#include "input/parser/csv_layout.h"

/* The first record that starts at or after `offset`, or else the end of the file. With
 * TABLE_STATE_UNKNOWN it is a guess, which depends on nothing but the file and the offset. */
bool csv_find_record(const table_request *request, const csv_layout *layout, table_window *window,
                     uint64_t offset, uint8_t state, uint64_t *start, failure *why);

bool csv_summarize(const csv_layout *layout, table_window *window, table_range range,
                   table_summary *summary, failure *why);

#endif
