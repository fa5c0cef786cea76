/* How rows are spelled in a text format, which depends on whether they are a table or pairs. */
#ifndef RESULT_TEXT_DIALECT_H
#define RESULT_TEXT_DIALECT_H

#include "result/part.h"

typedef struct text_dialect {
    bool has_columns; /* else rows are KEY<tab>VALUE or {"key":...}, without a header */
    char separator;   /* of columns; 0 for JSON */
    bool spreadsheet;
} text_dialect;

static inline text_dialect text_dialect_of(const result_schema *schema, storage stored,
                                           output_kind kind)
{
    /* Lines that pass through a job are what they were. */
    bool is_lines = schema->key == MR_BYTES && schema->value == MR_NONE;
    bool commas =
        stored.format == FORMAT_CSV || (stored.format == FORMAT_TEXT && kind == OUTPUT_PRINTED);
    return (text_dialect){schema_is_table(schema) || stored.spreadsheet ||
                              (stored.format == FORMAT_CSV && !is_lines),
                          (char)(stored.format == FORMAT_JSONL ? 0
                                 : commas                      ? ','
                                                               : '\t'),
                          stored.spreadsheet};
}

#endif
