#include "input/parser/csv_head.h"

#include "base/array.h"

enum {
    MOST_TITLE_ROWS = 100
};

mr_bytes csv_next_field(csv_syntax syntax, mr_bytes *row)
{
    mr_bytes field = *row;
    csv_state state = CSV_FIELD_START;
    for (size_t at = 0; at < row->size; at++) {
        if (state == CSV_UNQUOTED) {
            const char *end = memchr(row->data + at, syntax.separator, row->size - at);
            if (end == NULL) {
                break;
            }
            at = (size_t)(end - row->data);
        }
        if (state != CSV_QUOTED && row->data[at] == syntax.separator) {
            *row = mr_bytes_of(row->data + at + 1, row->size - at - 1);
            return mr_bytes_of(field.data, at);
        }
        state = csv_step(syntax, state, row->data[at]);
    }
    *row = mr_no_value();
    return field;
}

static bool holds_separator(mr_bytes text)
{
    bool found = false;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        found |= (byte == ',') | (byte == ';') | (byte == '\t') | (byte == '|');
    }
    return found;
}

static void describe_row(csv_syntax syntax, head_row *row)
{
    bool has_quotes = memchr(row->text.data, '"', row->text.size) != NULL;
    for (mr_bytes rest = row->text; rest.data != NULL;) {
        mr_bytes field = csv_next_field(syntax, &rest);
        bool quoted = has_quotes && csv_strip_quotes(syntax, &field);
        row->fields++;
        bool is_plain = is_plain_number(field, true);
        if (!is_plain && trim_spaces(field).size == 0) {
            continue;
        }
        row->empty += row->fields - 1 - row->filled;
        row->filled = row->fields;
        parsed_number number;
        value_kind kind =
            is_plain ? VALUE_DOUBLE : classify_value(field, NUMBERS_EITHER, true, &number);
        row->numbers += kind != VALUE_TEXT && kind != VALUE_MISSING;
        row->foreign |= kind == VALUE_TEXT && !quoted && holds_separator(field);
        row->stray_quotes |= has_quotes && !quoted && memchr(field.data, '"', field.size) != NULL;
    }
}

/* Where the row ends; at the size if the text ends first, and after it if that is within quotes. */
static size_t find_row_end(csv_syntax syntax, mr_bytes text, bool *has_error)
{
    size_t at = 0;
    while (at < text.size && !is_line_end(text.data[at]) && text.data[at] != '"') {
        at++;
    }
    *has_error = false;
    if (at == text.size || text.data[at] != '"') {
        return at;
    }
    csv_state state = CSV_RECORD_START;
    for (at = 0; at < text.size; at++) {
        csv_state next = csv_step(syntax, state, text.data[at]);
        *has_error |= csv_step_is_error(state, next);
        if (next <= CSV_AFTER_RETURN) {
            return at;
        }
        state = next;
    }
    return at + (state == CSV_QUOTED);
}

bool csv_next_row(csv_syntax syntax, mr_bytes *text, bool whole, head_row *row)
{
    while (text->size > 0) {
        *row = (head_row){0};
        size_t end = find_row_end(syntax, *text, &row->foreign);
        if (end >= text->size + whole) {
            return false;
        }
        row->text = mr_bytes_of(text->data, end);
        size_t taken = min_u64(end + 1, text->size);
        *text = mr_bytes_of(text->data + taken, text->size - taken);
        if (!csv_is_blank(syntax, row->text)) {
            return true;
        }
    }
    return false;
}

static void split_rows(csv_head *head, mr_bytes text, bool whole)
{
    while (head->count < HEAD_MOST_ROWS &&
           csv_next_row(head->syntax, &text, whole, &head->rows[head->count])) {
        describe_row(head->syntax, &head->rows[head->count++]);
    }
}

static bool is_caption(const head_row *row, const head_row *last)
{
    return row->filled <= 1 || (row->text.data[0] == '#' && row->fields != last->fields);
}

/* Passes the rows of one cell, unless what follows them is no header. */
static size_t pass_captions(const csv_head *head)
{
    const head_row *rows = head->rows;
    size_t at = 0;
    while (at < min_u64(head->count, MOST_TITLE_ROWS) &&
           is_caption(&rows[at], &rows[head->count - 1])) {
        at++;
    }
    if (at == head->count || at == MOST_TITLE_ROWS) {
        return 0;
    }
    const head_row *next = &rows[at];
    bool may_be_header = rows[0].fields == next->fields && next->fields == 2;
    return next->numbers + next->empty == next->filled || (may_be_header && next->numbers > 0) ? 0
                                                                                               : at;
}

static bool follows_empty_row(const head_row *row)
{
    const char *end = row[-1].text.data + row[-1].text.size;
    return row->text.data - end > 1 + (end[0] == '\r' && end[1] == '\n');
}

/* In one column of numbers, the header is the last row of text, if comments or a gap precede it. */
static size_t pass_title_of_column(const csv_head *head)
{
    const head_row *rows = head->rows;
    size_t at = head->count;
    while (at > 0 && rows[at - 1].fields == 1 && rows[at - 1].numbers == 1 &&
           rows[at - 1].text.data[0] != '"') {
        at--;
    }
    if (at < 2 || at == head->count || rows[--at].fields > 1) {
        return 0;
    }
    bool are_comments = true;
    for (size_t i = 0; i < at; i++) {
        if (rows[i].numbers > 0) {
            return 0;
        }
        are_comments &= rows[i].text.data[0] == '#';
    }
    return are_comments || follows_empty_row(&rows[at]) ? at : 0;
}

/* Whether it holds only names, is wider than all above it, and is above numbers or below a gap. */
static bool is_plainly_header(const csv_head *head, size_t at)
{
    const head_row *row = &head->rows[at];
    if (row->numbers > 0 || row->empty > 0 || row[1].fields != row->fields ||
        (row[1].numbers == 0 && (!follows_empty_row(row) || follows_empty_row(row + 1)))) {
        return false;
    }
    for (size_t i = 0; i < at; i++) {
        if (head->rows[i].filled >= row->filled) {
            return false;
        }
    }
    /* One wide row among rows like the first is ragged, and no header. */
    size_t wide = 0;
    for (size_t i = at + 1; i < head->count; i++) {
        wide += head->rows[i].fields == row->fields &&
                head->rows[i].filled > head->rows[head->header].filled;
    }
    return wide * 2 >= head->count - at;
}

static void count_fitting(csv_head *head)
{
    const head_row *header = &head->rows[head->header];
    head->fitting = 0;
    for (const head_row *row = header; row < head->rows + head->count; row++) {
        head->fitting += row->fields >= header->filled && row->filled <= header->fields;
    }
}

/* Otherwise it is one column, with separators in a few of its values. */
static bool is_table_under_title(const csv_head *head)
{
    return head->fitting > 1 && head->fitting * 2 > head->count - head->header &&
           (head->fitting > head->header || head->rows[head->header + 1].numbers > 0);
}

void csv_head_read(csv_head *head, csv_syntax syntax, mr_bytes text, bool whole, bool has_header)
{
    head->syntax = syntax;
    head->count = head->header = 0;
    split_rows(head, text, whole);
    if (has_header) {
        head->header = pass_captions(head);
        for (size_t i = head->header + 1; i + 1 < min_u64(head->count, MOST_TITLE_ROWS); i++) {
            if (is_plainly_header(head, i)) {
                head->header = i;
                break;
            }
        }
    }
    count_fitting(head);
    if (head->header > 0 && head->rows[0].fields == 1 && !is_table_under_title(head)) {
        head->header = 0;
    }
    if (has_header && head->header == 0) {
        head->header = pass_title_of_column(head);
    }
    count_fitting(head);
}
