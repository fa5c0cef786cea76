/* Reading the first rows of a CSV file under a separator that is on trial. */
#ifndef INPUT_PARSER_CSV_HEAD_H
#define INPUT_PARSER_CSV_HEAD_H

#include "input/parser/csv_syntax.h"

#define CSV_SEPARATORS ",;\t|"

enum {
    HEAD_MOST_ROWS = 200
};

typedef struct head_row {
    mr_bytes text; /* without its line end */
    size_t fields;
    size_t filled; /* fields up to the last that is not empty */
    size_t empty;  /* of those */
    size_t numbers;
    bool foreign; /* unquoted text holds another of the usual separators, or quotes are amiss */
    bool stray_quotes;
} head_row;

typedef struct csv_head {
    csv_syntax syntax;
    head_row rows[HEAD_MOST_ROWS]; /* the whole rows that are not blank */
    size_t count;
    size_t header;  /* the rows before it are a title */
    size_t fitting; /* the rows from the header on that have as many fields as it has */
} csv_head;

/* `whole` says that the file ends with the text. */
void csv_head_read(csv_head *head, csv_syntax syntax, mr_bytes text, bool whole, bool has_header);

/* Takes the next whole row that is not blank off the text. It sets only `text` and `foreign`. */
bool csv_next_row(csv_syntax syntax, mr_bytes *text, bool whole, head_row *row);

/* Digits without a leading zero, perhaps with one point among them: a quick test for most numbers.
 */
static inline bool is_plain_number(mr_bytes text, bool may_have_point)
{
    if (text.size - 1 >= 18 || !is_digit(text.data[0]) ||
        (text.data[0] == '0' && text.size > 1 && text.data[1] != '.')) {
        return false;
    }
    size_t others = 0;
    size_t points = 0;
    for (size_t i = 1; i < text.size; i++) {
        others += !is_digit(text.data[i]);
        points += text.data[i] == '.';
    }
    return others == points && points <= may_have_point;
}

/* Takes the next field off a row, with its quotes. The row has no value after its last. */
mr_bytes csv_next_field(csv_syntax syntax, mr_bytes *row);

#endif
