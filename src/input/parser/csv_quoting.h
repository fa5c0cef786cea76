/* What quotes mean in CSV, for the writer and the reader to agree on. */
#ifndef INPUT_PARSER_CSV_QUOTING_H
#define INPUT_PARSER_CSV_QUOTING_H

#include "input/parser/csv_syntax.h"

void csv_append_quoted(buffer *out, mr_bytes text);

/* Whether text would be read as a number or a null, with either decimal mark. */
bool csv_looks_like_number(mr_bytes text);

/* Whether it starts with an ASCII letter or _, and has only those and digits. */
bool csv_is_identifier(mr_bytes name);

/* A header in which one identifier has quotes, and some other name has none, marks its file as
 * exact: a quoted field is never a number, and no row is left out. Other readers see no difference.
 * We write one only where rows call for it: a row of nulls, or text such as 1,200. In a file that
 * is known to be ours, no other name is needed. */
bool csv_header_is_exact(csv_syntax syntax, mr_bytes header, bool is_own_output);

#endif
