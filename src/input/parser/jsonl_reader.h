/* Parsing the lines of a range of JSON Lines. */
#ifndef INPUT_PARSER_JSONL_READER_H
#define INPUT_PARSER_JSONL_READER_H

#include "input/parser/json_parser.h"
#include "input/parser/table_value.h"

typedef struct jsonl_reader {
    const table_request *request;
    table_window window;
    const json_parser_module *module;
    json_parser *parser;
    uint64_t next; /* where the next line starts */

    /* The line that was parsed last. */
    uint64_t offset;
    const json_member *members;
    size_t count;
    uint64_t bad_rows;
} jsonl_reader;

/* Close it even if this fails. */
bool jsonl_reader_open(jsonl_reader *reader, const table_request *request, failure *why);
void jsonl_reader_close(jsonl_reader *reader);

typedef enum jsonl_step {
    JSONL_FAILED,
    JSONL_ROW,
    JSONL_END,
    JSONL_MUST_MOVE /* the window would have to move, and may not */
} jsonl_step;

jsonl_step jsonl_reader_next(jsonl_reader *reader, bool may_move, failure *why);

#endif
