/* What the two ways of reading a result as input share: as a table, and as rows or text. */
#ifndef INPUT_TABLE_RESULT_INPUT_H
#define INPUT_TABLE_RESULT_INPUT_H

#include "input/parser/table_format.h"
#include "result/read/reader.h"

extern const table_format RESULT_TABLE_FORMAT;

/* `head` is NULL for a folder. */
bool result_input_recognise(const char *path, const mr_bytes *head);

/* Opens a result, and gives a hash of its contents. */
result *result_input_open(const char *path, uint64_t *fingerprint, failure *why);

/* Damage to a result is the input's fault; an error that may pass is not. Returns false. */
bool result_input_blame(failure *why);

#endif
