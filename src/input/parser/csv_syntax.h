/* The grammar of CSV, as a state machine. A quote opens a field only at its start, spaces aside. */
#ifndef INPUT_PARSER_CSV_SYNTAX_H
#define INPUT_PARSER_CSV_SYNTAX_H

#include "input/parser/table_value.h"

typedef struct csv_syntax {
    char separator;
    bool quotes;
} csv_syntax;

typedef enum csv_state {
    CSV_RECORD_START = TABLE_STATE_UNKNOWN + 1,
    CSV_AFTER_RETURN, /* a record starts here, unless a line feed comes first */
    CSV_FIELD_START,
    CSV_UNQUOTED,
    CSV_QUOTED,
    CSV_AFTER_QUOTE, /* which closed the field, unless another follows */
    CSV_CLOSED       /* in the spaces after a quoted field */
} csv_state;

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static inline csv_state csv_step(csv_syntax syntax, csv_state state, char byte)
{
    if (state == CSV_QUOTED) {
        return byte == '"' ? CSV_AFTER_QUOTE : CSV_QUOTED;
    }
    if (byte == syntax.separator) {
        return CSV_FIELD_START;
    }
    if (is_line_end(byte)) {
        return byte == '\n' ? CSV_RECORD_START : CSV_AFTER_RETURN;
    }
    if (byte == ' ' && state != CSV_UNQUOTED) {
        return state >= CSV_AFTER_QUOTE ? CSV_CLOSED : CSV_FIELD_START;
    }
    bool opens = byte == '"' && syntax.quotes && state != CSV_UNQUOTED && state != CSV_CLOSED;
    return opens ? CSV_QUOTED : CSV_UNQUOTED;
}

/* Whether a step met text after a closing quote. */
static inline bool csv_step_is_error(csv_state from, csv_state to)
{
    return from >= CSV_AFTER_QUOTE && to == CSV_UNQUOTED;
}

static inline bool csv_is_blank(csv_syntax syntax, mr_bytes row)
{
    for (size_t i = 0; i < row.size; i++) {
        if (row.data[i] != syntax.separator && row.data[i] != ' ' && row.data[i] != '\t') {
            return false;
        }
    }
    return true;
}

/* Takes the quotes off a field, and says whether it had any. Quotes within it stay doubled. */
static inline bool csv_strip_quotes(csv_syntax syntax, mr_bytes *field)
{
    const char *at = field->data;
    const char *end = at + field->size;
    while (at < end && *at == ' ') {
        at++;
    }
    if (!syntax.quotes || end - at < 2 || *at != '"') {
        return false;
    }
    while (end - at > 2 && end[-1] == ' ') {
        end--;
    }
    *field = mr_bytes_of(at + 1, (size_t)(end - at) - 2);
    return true;
}

/* Copies the inside of a quoted field, and returns the size of the copy. */
static inline size_t csv_unescape(mr_bytes inside, char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < inside.size; at++) {
        size_t start = at;
        const char *quote = memchr(inside.data + at, '"', inside.size - at);
        at = quote != NULL ? (size_t)(quote - inside.data) + 1 : inside.size;
        memcpy(out + size, inside.data + start, at - start);
        size += at - start;
    }
    return size;
}

#endif
