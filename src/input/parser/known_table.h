/* Reading all of a table whose dialect and columns are known, as those of a result's parts are.
 * Nothing is guessed, and no row is left out. */
#ifndef INPUT_PARSER_KNOWN_TABLE_H
#define INPUT_PARSER_KNOWN_TABLE_H

#include "input/parser/table_format.h"
#include "record/batch_source.h"

/* These borrow the request, whose options declare every column of its schema. A CSV file has those
 * columns in order, under a header. */
batch_source *csv_read_known(const table_request *request, failure *why);
batch_source *jsonl_read_known(const table_request *request, failure *why);

#endif
