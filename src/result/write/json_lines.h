/* Whether rows are JSON Lines already, and so need no {"key": ...} around them. */
#ifndef RESULT_WRITE_JSON_LINES_H
#define RESULT_WRITE_JSON_LINES_H

#include "sort/merge.h"

/* Reads as many of the rows as it takes. Where the input was JSON Lines, a damaged line or one that
 * is no object passes through with the rest; otherwise every row must be an object or an array. */
bool json_lines_detect(merge *rows, bool input_is_jsonl, bool *found, failure *why);

#endif
