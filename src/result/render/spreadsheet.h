/* Keeping text as text in Excel and its like, which ignore quotes when they guess a cell's type. */
#ifndef RESULT_RENDER_SPREADSHEET_H
#define RESULT_RENDER_SPREADSHEET_H

#include "base/buffer.h"

/* Whether it could be taken for a formula, a number, a date, an error or a truth value. */
bool spreadsheet_may_convert(mr_bytes text);

/* Appends the field as ="TEXT", which shows just the text. What such a constant cannot hold gets an
 * apostrophe before it. The result still needs CSV's quotes. */
void spreadsheet_append_protected(buffer *out, mr_bytes text);

#endif
