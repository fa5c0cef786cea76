/* A result as an input: its rows as they are, as the text that `cat` prints, or as crawled pages.
 */
#ifndef INPUT_TABLE_RESULT_ROWS_H
#define INPUT_TABLE_RESULT_ROWS_H

#include "input/delivery.h"
#include "input/text/boundary.h"

/* Whether `path` is to be read as a result. Readers and datasets see only files. */
bool rows_recognise(const input_format *format, const char *path);

/* Fills in `file` from its path. Refuses a result that the format cannot read. */
bool rows_probe(const input_format *format, input_file *file, failure *why);

/* Reads all of it, to refuse it if it is damaged. */
bool rows_verify(const input_file *file, failure *why);

bool rows_read(const input_format *format, const input_file *file, byte_range rows, delivery *to,
               failure *why);

#endif
