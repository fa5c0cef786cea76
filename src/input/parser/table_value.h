/* The spellings of numbers, dates and other values in text tables. */
#ifndef INPUT_PARSER_TABLE_VALUE_H
#define INPUT_PARSER_TABLE_VALUE_H

#include <endian.h>

#include "input/parser/table_format.h"

typedef enum number_style {
    NUMBERS_POINT, /* 1,200.25 */
    NUMBERS_COMMA, /* 1.200,25 */
    /* Where the head of the file does not tell: */
    NUMBERS_LIKELY_POINT, /* what could have a decimal comma is ambiguous */
    NUMBERS_EITHER        /* what has two readings is ambiguous */
} number_style;

typedef struct parsed_number {
    int64_t integer;
    double real; /* set for an integer too */
} parsed_number;

static inline bool is_digit(char byte)
{
    return (unsigned)(byte - '0') < 10;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

static inline uint64_t load_little_endian(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

mr_bytes trim_spaces(mr_bytes text);

/* The byte that \xHH at `at` stands for in a column of bytes; or -1. */
int escaped_byte(const char *at, const char *end);

/* Decodes those, and returns the size of the copy. `out` may overlap the text, up to its start. */
size_t unescape_bytes(mr_bytes text, char *out);

/* Where the type is `declared`, 007, +1 and very long integers are numbers too. */
value_kind classify_value(mr_bytes text, number_style style, bool declared, parsed_number *number);

/* A column that is being read. */
typedef struct column_target {
    mr_builder *builder;
    size_t column;
    const mr_field *field;
    number_style style;
    bool declared;
    bool unproven; /* guessed to be text for want of values, so any value refutes it */
} column_target;

column_target column_target_of(const table_request *request, mr_builder *builder, size_t column,
                               number_style style);

/* Converts text for a column of a fixed width, and sets `row` to null if it is missing. Returns
 * NULL, or what is wrong with the value. */
const char *convert_value(const column_target *target, mr_bytes text, size_t row, void *out);

extern const char NOT_UTF8[];
extern const char NOT_AS_GUESSED[];

/* Refuses with the file, and the line of that byte, before the message. */
bool refuse_at(const table_request *request, table_window *window, uint64_t offset, failure *why,
               const char *format, ...) MR_PRINTF(5, 6);

bool refuse_value(const table_request *request, table_window *window, uint64_t offset,
                  const char *column, mr_bytes value, const char *problem, failure *why);

/* Leaves out a malformed row and says so, unless `skipped` has reached --skip-bad-records. */
bool table_skip_row(const table_request *request, uint64_t offset, uint64_t *skipped);

size_t table_record_limit(const table_options *options);

/* Gives the builder's rows, of which it may have no columns, to the sink. */
bool deliver_rows(mr_builder *builder, size_t count, table_rows rows, table_sink *sink,
                  failure *why);

#endif
