/* Finding a file's separator, header and decimal mark. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "base/utf8.h"
#include "input/parser/csv_head.h"
#include "input/parser/csv_layout.h"
#include "input/parser/csv_quoting.h"

typedef struct detection {
    const table_request *request;
    table_window *window;
    mr_bytes text; /* the head, after any byte order mark and sep= line */
    bool whole;
    csv_head head;
} detection;

static uint64_t offset_of(const detection *found, const char *at)
{
    return (uint64_t)(at - found->window->bytes.data);
}

static void try_separator(detection *found, char separator)
{
    const table_options *options = found->request->options;
    if (found->head.syntax.separator == separator) {
        return;
    }
    csv_head_read(&found->head, (csv_syntax){separator, !options->no_quotes}, found->text,
                  found->whole, !options->no_header);
}

/* Takes off Excel's "sep=;" line, and returns its separator or 0. */
static char take_separator_line(mr_bytes *text)
{
    size_t quoted = text->size > 0 && text->data[0] == '"';
    size_t size = 5 + 2 * quoted;
    if (text->size <= size || strncasecmp(text->data + quoted, "sep=", 4) != 0) {
        return 0;
    }
    char separator = text->data[quoted + 4];
    if (!is_line_end(text->data[size]) || is_line_end(separator) || separator == '"') {
        return 0;
    }
    size += text->data[size] == '\r' && text->data[size + 1] == '\n' ? 2 : 1;
    *text = mr_bytes_of(text->data + size, text->size - min_u64(size, text->size));
    return separator;
}

/* How well the rows read as a table of several columns; 0 if they do not. */
static uint64_t rate_separator(const csv_head *head)
{
    if (head->count == 0 || head->rows[head->header].fields < 2 ||
        (head->header > 0 && head->fitting * 2 <= head->count - head->header)) {
        return 0;
    }
    uint64_t score = 2 * head->fitting + HEAD_MOST_ROWS;
    for (size_t i = head->header; i < head->count; i++) {
        score -= head->rows[i].foreign;
    }
    /* Ties go to tabs, which text seldom holds, and then to more columns. */
    return score << 32 | (uint64_t)(head->syntax.separator == '\t') << 31 |
           head->rows[head->header].fields;
}

/* In a file of one column, commas that are all within numbers do not separate. */
static char separator_of_one_column(detection *found)
{
    try_separator(found, ';');
    bool commas = false;
    for (size_t i = 0; i < found->head.count; i++) {
        const head_row *row = &found->head.rows[i];
        if (row->foreign || row->fields > 1) {
            return ',';
        }
        commas |= row->numbers > 0 && row->text.data[0] != '"' &&
                  memchr(row->text.data, ',', row->text.size) != NULL;
    }
    return commas ? ';' : ',';
}

static bool choose_separator(detection *found, char *chosen, failure *why)
{
    uint64_t best = 0;
    char rival = 0;
    for (const char *next = CSV_SEPARATORS; *next != '\0'; next++) {
        const table_options *options = found->request->options;
        if ((*next == options->decimal && options->no_header) ||
            memchr(found->text.data, *next, found->text.size) == NULL) {
            continue;
        }
        try_separator(found, *next);
        uint64_t rating = rate_separator(&found->head);
        if (rating > best) {
            best = rating;
            *chosen = *next;
            rival = 0;
        } else if (rating == best && best > 0) {
            rival = *next;
        }
    }
    if (best == 0) {
        bool tabs = strcasestr(found->window->source->path, ".tsv") != NULL;
        *chosen = (char)(tabs ? '\t' : separator_of_one_column(found));
    }
    return rival == 0 ||
           refuse_at(found->request, found->window, offset_of(found, found->text.data), why,
                     "either '%c' or '%c' could separate the fields; choose with --sep", *chosen,
                     rival);
}

/* Reads as much of the head as holds a few rows. */
static bool read_head(detection *found, failure *why)
{
    const table_options *options = found->request->options;
    size_t limit = table_record_limit(options);
    for (size_t size = CSV_HEAD_SIZE;; size = min_u64(size * 4, limit + 2)) {
        mr_bytes view;
        if (!table_window_view(found->window, 0, size + 1, &view, why)) {
            return false;
        }
        found->whole = view.size <= size;
        found->head.syntax.separator = 0;
        size_t mark = byte_order_mark_size(view);
        found->text = mr_bytes_of(view.data + mark, min_u64(view.size, size) - mark);
        char separator = take_separator_line(&found->text);
        if (options->separator != 0) {
            separator = options->separator;
        }
        if (separator == '"' || is_line_end(separator)) {
            return refuse(why, "--sep cannot be a quote or a line end");
        }
        if (separator == 0 && !choose_separator(found, &separator, why)) {
            return false;
        }
        try_separator(found, separator);
        if (found->whole || found->head.count >= 8 || size > limit) {
            break;
        }
    }
    if (found->head.count > 0) {
        return true;
    }
    uint64_t start = offset_of(found, found->text.data);
    if (!found->whole) {
        return refuse_at(found->request, found->window, start, why,
                         "no row ends within the limit of %zu bytes; is a quote not closed?",
                         limit);
    }
    return memchr(found->text.data, '"', found->text.size) == NULL ||
           refuse_at(found->request, found->window, start, why,
                     "a quote is never closed; if quotes are ordinary text, use --no-quotes");
}

/* An unnamed column is named by its number, and a repeated name gets _2, _3 and so on. */
static bool add_column(name_index *columns, const name_index *written, buffer *name, failure *why)
{
    bool invented = name->size == 0;
    if (invented) {
        buffer_printf(name, "%zu", columns->count + 1);
    }
    size_t size = name->size;
    for (size_t copy = 2;
         !name->failed &&
         (name_index_find(columns, buffer_bytes(name)) != NAME_ABSENT ||
          (invented && name_index_find(written, buffer_bytes(name)) != NAME_ABSENT));
         copy++) {
        name->size = size;
        /* Counting up for each of many equal names would take quadratic time. */
        buffer_printf(name, "_%zu", copy < 100 ? copy : copy + columns->count);
        invented = true;
    }
    return buffer_check(name, why) &&
           name_index_add(columns, buffer_bytes(name), why) != NAME_ABSENT;
}

static void take_name(csv_syntax syntax, mr_bytes *row, buffer *name)
{
    mr_bytes field = row->data != NULL ? csv_next_field(syntax, row) : mr_string("");
    bool quoted = csv_strip_quotes(syntax, &field);
    field = trim_spaces(field);
    name->size = 0;
    buffer_append(name, field.data, field.size);
    if (quoted && !name->failed) {
        name->size = csv_unescape(field, name->data);
    }
}

static bool name_columns(const detection *found, mr_bytes header, size_t count, csv_layout *layout,
                         failure *why)
{
    name_index written = {0};
    buffer name = {0};
    bool ok = true;
    for (mr_bytes rest = header; ok && rest.data != NULL;) {
        take_name(found->head.syntax, &rest, &name);
        ok = name_index_add(&written, buffer_bytes(&name), why) != NAME_ABSENT;
    }
    for (size_t i = 0; ok && i < count; i++) {
        take_name(found->head.syntax, &header, &name);
        ok = add_column(&layout->columns, &written, &name, why);
    }
    name_index_free(&written);
    buffer_free(&name);
    return ok;
}

static bool is_padded(csv_syntax syntax, mr_bytes header)
{
    csv_next_field(syntax, &header);
    bool padded = header.size > 0;
    while (padded && header.size > 0) {
        padded = header.data[0] == ' ';
        csv_next_field(syntax, &header);
    }
    return padded;
}

/* A writer that quotes only where it must leaves a plain name bare. */
static bool quotes_all(const csv_head *head)
{
    bool has_plain_name = false;
    for (size_t i = head->header; i < head->count; i++) {
        for (mr_bytes rest = head->rows[i].text; rest.data != NULL;) {
            mr_bytes field = csv_next_field(head->syntax, &rest);
            bool is_first = field.data == head->rows[i].text.data;
            if (!csv_strip_quotes(head->syntax, &field)) {
                return false;
            }
            size_t letters = 0;
            while (letters < field.size &&
                   (isalnum((uint8_t)field.data[letters]) || field.data[letters] == '_')) {
                letters++;
            }
            has_plain_name |= i == head->header && !is_first && letters > 0 &&
                              letters == field.size && !is_digit(field.data[0]);
        }
    }
    return has_plain_name;
}

static bool find_columns(const detection *found, csv_layout *layout, failure *why)
{
    const csv_head *head = &found->head;
    const head_row *first = &head->rows[head->header];
    const table_options *options = found->request->options;
    bool has_header = !options->no_header;
    size_t count = has_header ? max_u64(first->filled, 1) : first->fields;
    size_t narrowest = SIZE_MAX;
    for (const head_row *row = first + 1; row < head->rows + head->count; row++) {
        count = max_u64(count, min_u64(row->filled, first->fields));
        narrowest = min_u64(narrowest, row->fields);
        layout->stray_quotes |= row->stray_quotes;
    }
    /* Every row may end with separators that the header lacks. */
    layout->width = max_u64(first->fields, narrowest != SIZE_MAX ? narrowest : 0);
    uint64_t start = offset_of(found, first->text.data);
    if (layout->width > TABLE_MOST_COLUMNS) {
        return refuse_at(found->request, found->window, start, why,
                         "the table has more than %d columns", TABLE_MOST_COLUMNS);
    }
    if (!table_check_width(options, count, 0, why)) {
        return fail_within(why, "%s", found->window->source->path);
    }
    layout->checks_totals = options->total_row == TOTAL_ROW_SKIP ||
                            (options->total_row == TOTAL_ROW_REFUSE && !options->is_own_output);
    if (!has_header) {
        layout->data_start = offset_of(found, found->text.data);
        return name_columns(found, mr_no_value(), count, layout, why);
    }
    if (utf8_valid_prefix(first->text) < first->text.size ||
        memchr(first->text.data, '\0', first->text.size) != NULL) {
        return refuse_at(found->request, found->window, start, why, "the header %s", NOT_UTF8);
    }
    const char *end = first->text.data + first->text.size;
    size_t line_end = end[0] == '\r' && end[1] == '\n' ? 2 : is_line_end(end[0]);
    layout->header_start = start;
    layout->data_start = offset_of(found, end + line_end);
    layout->quotes_all = quotes_all(head);
    layout->padded = is_padded(head->syntax, first->text);
    layout->is_exact =
        head->header == 0 && csv_header_is_exact(head->syntax, first->text, options->is_own_output);
    /* A list of words may well hold the word that heads it. */
    if (!layout->is_exact && (count > 1 || (head->count > head->header + 1 &&
                                            first[1].numbers > 0 && !first->numbers))) {
        buffer_append(&layout->header, first->text.data, first->text.size);
    }
    return buffer_check(&layout->header, why) &&
           name_columns(found, first->text, count, layout, why);
}

enum {
    NOT_POINT = 1, /* a value is no number if the decimal mark is a point */
    NOT_COMMA = 2,
    HAS_COMMA = 4,
    HAS_POINT = 8,
    DECIMAL_MARKS = 15,
    HAS_NULL = 16, /* in a row that is not empty */
    HAS_BARE = 32,
    HAS_NUMBER = 64, /* without quotes, or with a comma that calls for them */
    HAS_NEEDLESS_QUOTES = 128
};

/* It may leave out what `known` makes moot. */
static uint8_t test_decimal_marks(csv_syntax syntax, mr_bytes field, uint8_t known)
{
    if (field.size == 0) {
        return HAS_NULL;
    }
    parsed_number number;
    csv_strip_quotes(syntax, &field);
    if ((known & (NOT_POINT | NOT_COMMA)) == (NOT_POINT | NOT_COMMA) ||
        is_plain_number(field, (known & NOT_COMMA) != 0)) {
        return 0;
    }
    bool not_point = classify_value(field, NUMBERS_POINT, false, &number) == VALUE_TEXT;
    bool not_comma = classify_value(field, NUMBERS_COMMA, false, &number) == VALUE_TEXT;
    bool has_comma = memchr(field.data, ',', field.size) != NULL;
    bool has_point = memchr(field.data, '.', field.size) != NULL;
    return (uint8_t)(has_point * HAS_POINT | not_point * NOT_POINT | not_comma * NOT_COMMA |
                     has_comma * HAS_COMMA);
}

static uint8_t test_quotes(csv_syntax syntax, mr_bytes field, mr_bytes name)
{
    if (is_plain_number(field, true)) {
        return HAS_BARE | HAS_NUMBER;
    }
    parsed_number number;
    bool quoted = csv_strip_quotes(syntax, &field);
    value_kind kind = classify_value(field, NUMBERS_EITHER, false, &number);
    bool is_number = kind != VALUE_TEXT && kind != VALUE_MISSING &&
                     (!quoted || memchr(field.data, ',', field.size) != NULL);
    bool is_needless =
        quoted && kind == VALUE_TEXT && csv_is_identifier(field) && !mr_equal(field, name);
    return (uint8_t)((!quoted && field.size > 0) * HAS_BARE | is_number * HAS_NUMBER |
                     is_needless * HAS_NEEDLESS_QUOTES);
}

static void test_head(const detection *found, const csv_layout *layout, uint8_t *marks)
{
    const char *start = found->window->bytes.data + layout->data_start;
    const char *end = found->text.data + found->text.size;
    mr_bytes text = mr_bytes_of(start, start < end ? (size_t)(end - start) : 0);
    for (head_row row; csv_next_row(layout->syntax, &text, found->whole, &row);) {
        mr_bytes rest = row.text;
        size_t mark = byte_order_mark_size(rest);
        if (mr_equal(mr_bytes_of(rest.data + mark, rest.size - mark),
                     buffer_bytes(&layout->header))) {
            continue;
        }
        for (size_t column = 0; column < layout->columns.count && rest.data != NULL; column++) {
            mr_bytes field = csv_next_field(layout->syntax, &rest);
            marks[column] |= test_decimal_marks(layout->syntax, field, marks[column]) |
                             test_quotes(layout->syntax, field, layout->columns.names[column]);
        }
    }
}

/* A column votes for the only mark under which it holds numbers. */
static void find_number_style(csv_layout *layout, const uint8_t *marks)
{
    bool semicolons = layout->syntax.separator == ';';
    bool point = false;
    bool comma = false;
    bool either = false;
    for (size_t i = 0; i < layout->columns.count; i++) {
        point |= (marks[i] & (NOT_POINT | NOT_COMMA)) == NOT_COMMA;
        either |= (marks[i] & DECIMAL_MARKS) == HAS_POINT;
        /* Points alone, as in 192.168.100.200, are too little to go on. */
        comma |= (marks[i] & DECIMAL_MARKS & ~HAS_POINT) == (NOT_POINT | HAS_COMMA);
    }
    if (comma && (semicolons || !point)) {
        /* Between commas, "1,5" may be a list, and is no proof that 1.234 has thousands. */
        layout->style = either && layout->syntax.separator == ',' ? NUMBERS_EITHER : NUMBERS_COMMA;
    } else {
        layout->style = point ? NUMBERS_POINT : semicolons ? NUMBERS_EITHER : NUMBERS_LIKELY_POINT;
    }
}

/* Quotes make a number text only in a file that has them just where they are needed. */
static bool find_quoted_text(csv_layout *layout, const uint8_t *marks, uint8_t all_marks,
                             failure *why)
{
    for (size_t i = 0; i < layout->columns.count; i++) {
        all_marks |= marks[i];
    }
    bool is_sparing = (all_marks & (HAS_BARE | HAS_NEEDLESS_QUOTES)) == HAS_BARE;
    for (size_t i = 0; i < layout->columns.count; i++) {
        char is_text = (char)(layout->is_exact || (is_sparing && (marks[i] & HAS_NUMBER) == 0));
        buffer_append(&layout->quotes_text, &is_text, 1);
    }
    return buffer_check(&layout->quotes_text, why);
}

static bool examine_values(detection *found, csv_layout *layout, failure *why)
{
    const table_options *options = found->request->options;
    uint8_t *marks = array_new(layout->columns.count, 1, why);
    if (marks == NULL) {
        return false;
    }
    mr_bytes header = found->head.rows[found->head.header].text;
    uint8_t header_marks = 0;
    while (header.data != NULL) {
        header_marks |=
            test_quotes(layout->syntax, csv_next_field(layout->syntax, &header), mr_string(""));
    }
    test_head(found, layout, marks);
    if (!layout->is_exact) {
        find_number_style(layout, marks);
    }
    if (options->decimal != 0) {
        layout->style = options->decimal == ',' ? NUMBERS_COMMA : NUMBERS_POINT;
    }
    /* Where each column has nulls, some rows will have nothing else. */
    layout->keeps_empty_rows = true;
    for (size_t i = 0; i < layout->columns.count; i++) {
        layout->keeps_empty_rows &= options->keep_empty_rows || options->is_own_output ||
                                    layout->is_exact || (marks[i] & HAS_NULL) != 0;
    }
    bool ok = find_quoted_text(layout, marks, header_marks, why);
    free(marks);
    return ok;
}

bool csv_layout_detect(const table_request *request, table_window *window, csv_layout *layout,
                       uint64_t *title_lines, failure *why)
{
    detection found = {.request = request, .window = window};
    if (!read_head(&found, why)) {
        return false;
    }
    layout->syntax = found.head.syntax;
    *title_lines = found.head.header;
    if (found.head.count == 0) {
        layout->data_start = window->bytes.size;
        return true;
    }
    return find_columns(&found, layout, why) && examine_values(&found, layout, why);
}
