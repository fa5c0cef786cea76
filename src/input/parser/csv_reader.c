#include "input/parser/csv_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "input/parser/csv_head.h"
#include "input/parser/csv_split.h"

enum {
    LEAST_CHUNK = 2048
};

bool csv_reader_open(csv_reader *reader, const table_request *request, const csv_layout *layout,
                     table_window *window, failure *why)
{
    const csv_kernel *kernels[CSV_MOST_KERNELS];
    csv_kernel_list(kernels);
    *reader = (csv_reader){.request = request,
                           .layout = layout,
                           .window = window,
                           .kernel = kernels[0],
                           .chunk_size = (request->is_sample ? 2 : 8) * LEAST_CHUNK};
    if (request->guess == NULL && request->range.state == TABLE_STATE_UNKNOWN &&
        request->range.start > layout->data_start) {
        return fail(why, "%s: an exact read needs the state of its range", request->source->path);
    }
    size_t room = CSV_INDEX_FIELDS + CSV_INDEX_SLACK;
    reader->index.field_ends = malloc(2 * room * sizeof(uint32_t));
    if (reader->index.field_ends == NULL) {
        return fail_memory(why);
    }
    reader->index.record_ends = reader->index.field_ends + room;
    return csv_find_record(request, layout, window, request->range.start, request->range.state,
                           &reader->offset, why);
}

void csv_reader_close(csv_reader *reader)
{
    free(reader->index.field_ends);
}

static bool refuse_row(const csv_reader *reader, size_t at, const char *problem, failure *why)
{
    mr_bytes line = mr_bytes_of(reader->text.data + at, 0);
    while (at + line.size < reader->text.size && line.size < EXCERPT_SIZE &&
           !is_line_end(line.data[line.size])) {
        line.size++;
    }
    char excerpt[EXCERPT_SIZE];
    return refuse_at(reader->request, reader->window, reader->offset + at, why, "the row '%s' %s",
                     value_excerpt(line, excerpt), problem);
}

static bool refuse_long_row(const csv_reader *reader, size_t at, failure *why)
{
    char problem[128];
    snprintf(problem, sizeof problem,
             "is longer than the limit of %zu bytes; is a quote not closed?",
             table_record_limit(reader->request->options));
    return refuse_row(reader, at, problem, why);
}

/* Indexes at least one record from the offset, or none at the end of the file. */
static bool index_chunk(csv_reader *reader, failure *why)
{
    csv_index *index = &reader->index;
    size_t limit = table_record_limit(reader->request->options);
    for (size_t size = reader->chunk_size;; size = min_u64(size * 2, limit + 1)) {
        /* One byte more shows whether a line feed follows the last return. */
        mr_bytes view;
        if (!table_window_view(reader->window, reader->offset, size + 1, &view, why)) {
            return false;
        }
        bool last = reader->ends_file = view.size <= size;
        reader->text = mr_bytes_of(view.data, min_u64(view.size, size));
        if (view.size == 0) {
            return true;
        }
        mr_bytes text = reader->text;
        if (last && !is_line_end(text.data[text.size - 1])) {
            ((char *)text.data)[text.size++] = '\n'; /* in the window's padding */
        }
        reader->kernel->index(reader->layout->syntax, text, index);
        if (index->records > 0) {
            size_t used = index->field_ends[index->record_ends[index->records - 1] - 1] + 1;
            reader->chunk_size = clamp_u64(used * (BATCH_MOST_ROWS * 15 / 16) / index->records,
                                           LEAST_CHUNK, BATCH_MOST_BYTES);
            return true;
        }
        if (index->error != SIZE_MAX) {
            return refuse_row(reader, 0,
                              "has text after a closing quote; double each quote within a quoted "
                              "field, or use --no-quotes",
                              why);
        }
        if (index->fields >= CSV_INDEX_FIELDS) {
            return refuse_row(reader, 0, "has far more fields than the first row", why);
        }
        if (reader->text.size > limit) {
            return refuse_long_row(reader, 0, why);
        }
        if (last) {
            return refuse_row(reader, 0,
                              "has a quote that is never closed; if quotes are ordinary text, use "
                              "--no-quotes",
                              why);
        }
    }
}

/* The probe took values from places where it guessed that records start. */
static bool check_samples(const csv_reader *reader, failure *why)
{
    for (size_t i = 0; reader->request->guess != NULL && i < CSV_SAMPLES; i++) {
        uint64_t at = reader->layout->samples[i] - reader->offset;
        if (reader->layout->samples[i] <= reader->offset || at >= reader->next_start) {
            continue;
        }
        const char *text = reader->text.data;
        at -= at >= 2 && text[at - 2] == '\r' && text[at - 1] == '\n' ? 2 : 1;
        const csv_index *index = &reader->index;
        size_t record = 0;
        while (index->field_ends[index->record_ends[record] - 1] < at) {
            record++;
        }
        if (index->field_ends[index->record_ends[record] - 1] != at) {
            return refuse_row(reader, at, "was sampled from within quotes", why);
        }
    }
    return true;
}

/* Whether the next range, which guesses its start, will start where this one ended. */
static bool check_end(csv_reader *reader, failure *why)
{
    const table_request *request = reader->request;
    const table_source *source = request->source;
    bool told = request->range.state != TABLE_STATE_UNKNOWN || request->guess == NULL;
    if (told || request->is_sample || source->seek == NULL || request->range.end >= source->size) {
        return true;
    }
    uint64_t guess = 0;
    mr_bytes rest; /* a source may end before its size */
    if (!csv_find_record(request, reader->layout, reader->window, request->range.end,
                         TABLE_STATE_UNKNOWN, &guess, why) ||
        !table_window_view(reader->window, request->range.end, 1, &rest, why)) {
        return false;
    }
    return rest.size == 0 || guess == min_u64(reader->offset, source->size) ||
           refuse(why, "%s: a split starts within quotes", source->path);
}

static bool is_header(const csv_layout *layout, mr_bytes row)
{
    size_t mark = byte_order_mark_size(row);
    return layout->header.size > 0 &&
           mr_equal(mr_bytes_of(row.data + mark, row.size - mark), buffer_bytes(&layout->header));
}

/* Whether the fields after the last column hold nothing. */
static bool rest_is_empty(const csv_reader *reader, const uint32_t *ends, size_t fields)
{
    for (size_t i = reader->layout->columns.count; i < fields; i++) {
        mr_bytes field =
            mr_bytes_of(reader->text.data + ends[i - 1] + 1, ends[i] - ends[i - 1] - 1);
        csv_strip_quotes(reader->layout->syntax, &field);
        if (trim_spaces(field).size > 0) {
            return false;
        }
    }
    return true;
}

static bool may_have_totals(const csv_reader *reader)
{
    return reader->ends_file && reader->layout->checks_totals;
}

static bool is_total_label(mr_bytes text)
{
    static const char *const LABELS[] = {"total", "totals", "grand total",    "sum",
                                         "summe", "gesamt", "gesamtergebnis", "totaal",
                                         "totale"};
    text.size -= text.data[text.size - 1] == ':';
    for (size_t i = 0; i < COUNT_OF(LABELS); i++) {
        if (text.size == strlen(LABELS[i]) && strncasecmp(text.data, LABELS[i], text.size) == 0) {
            return true;
        }
    }
    return false;
}

/* A spreadsheet's totals: a label and then numbers, with nothing below but notes of one cell. */
static bool is_total_row(const csv_reader *reader, mr_bytes row)
{
    csv_syntax syntax = reader->layout->syntax;
    const char *end = row.data + row.size;
    mr_bytes below = mr_bytes_of(end, (size_t)(reader->text.data + reader->text.size - end));
    size_t cells = 0;
    while (row.data != NULL) {
        mr_bytes field = csv_next_field(syntax, &row);
        csv_strip_quotes(syntax, &field);
        field = trim_spaces(field);
        if (field.size > 0 && (cells++ == 0 ? !is_total_label(field)
                                            : classify_value(field, NUMBERS_EITHER, true,
                                                             &(parsed_number){0}) == VALUE_TEXT)) {
            return false;
        }
    }
    for (head_row note; cells > 1 && csv_next_row(syntax, &below, true, &note);) {
        csv_next_field(syntax, &note.text);
        if (!csv_is_blank(syntax, note.text)) {
            return false;
        }
    }
    return cells > 1;
}

/* Decides on a record that may be blank, a header, totals, ragged or too long. */
static bool examine_record(csv_reader *reader, size_t start, const uint32_t *ends, size_t fields,
                           bool *keep, failure *why)
{
    const csv_layout *layout = reader->layout;
    const table_options *options = reader->request->options;
    mr_bytes row = mr_bytes_of(reader->text.data + start, ends[fields - 1] - start);
    bool fits = fields >= layout->columns.count && fields <= layout->width;
    if (row.size > table_record_limit(options)) {
        return refuse_long_row(reader, start, why);
    }
    if (options->as_records) {
        return true;
    }
    /* An empty line is the only way to write a null in a table of one column. */
    bool blank = fits ? row.size < fields && layout->width > 1 && !layout->keeps_empty_rows
                      : csv_is_blank(layout->syntax, row);
    *keep = !blank && !is_header(layout, row);
    if (*keep && may_have_totals(reader) && is_total_row(reader, row)) {
        *keep = false;
        if (options->total_row == TOTAL_ROW_REFUSE) {
            return refuse_row(reader, start,
                              "seems to hold totals, which would count twice; give --total-row "
                              "skip, or --total-row keep if it is data",
                              why);
        }
    }
    reader->rows_left_out += !*keep && row.size > 0;
    if (!*keep || (fits && rest_is_empty(reader, ends, fields))) {
        return true;
    }
    if (table_skip_row(reader->request, reader->offset + start, &reader->bad_rows)) {
        *keep = false;
        return true;
    }
    char problem[192];
    snprintf(problem, sizeof problem,
             "has %zu field%s, but the table has %zu column%s; if '%s' is not the separator, give "
             "it with --sep",
             fields, fields == 1 ? "" : "s", layout->columns.count,
             layout->columns.count == 1 ? "" : "s",
             layout->syntax.separator == '\t' ? "\\t" : (char[]){layout->syntax.separator, '\0'});
    return refuse_row(reader, start, problem, why);
}

static bool take_records(csv_reader *reader, failure *why)
{
    const char *text = reader->text.data;
    const uint32_t *field_ends = reader->index.field_ends;
    const uint32_t *record_ends = reader->index.record_ends;
    size_t columns = reader->layout->columns.count;
    size_t limit = table_record_limit(reader->request->options);
    mr_bytes header = buffer_bytes(&reader->layout->header);
    /* Few rows begin like the header, whereas many may be as long. */
    size_t known = min_u64(header.size, 8);
    char padded[8] = {0};
    memcpy(padded, header.data, known);
    uint64_t header_word = load_little_endian(padded);
    uint64_t header_mask = known > 0 ? UINT64_MAX >> (64 - 8 * known) : UINT64_MAX;

    size_t record = reader->next_record;
    size_t last = min_u64(reader->index.records, record + BATCH_MOST_ROWS);
    uint64_t stop = reader->request->range.end - reader->offset;
    size_t start = reader->next_start;
    size_t first = record > 0 ? record_ends[record - 1] : 0;
    size_t rows = 0;
    bool near_end = may_have_totals(reader);
    for (; record < last && start < stop; record++) {
        size_t after = record_ends[record];
        size_t end = field_ends[after - 1];
        bool keep = true;
        if ((after - first != columns || end - start < columns || end - start > limit ||
             (load_little_endian(text + start) & header_mask) == header_word ||
             text[start] == '\xef' || (near_end && !is_digit(text[start]))) &&
            !examine_record(reader, start, field_ends + first, after - first, &keep, why)) {
            return false;
        }
        reader->starts[rows] = (uint32_t)start;
        reader->first_fields[rows] = (uint32_t)first;
        rows += keep;
        start = end + 1;
        if (text[end] == '\r') {
            start += text[start] == '\n';
        }
        first = after;
    }
    reader->rows = rows;
    reader->next_record = record;
    reader->next_start = start;
    return check_samples(reader, why);
}

bool csv_reader_next(csv_reader *reader, failure *why)
{
    uint64_t end = reader->request->range.end;
    for (reader->rows = 0; reader->rows == 0;) {
        if (reader->next_record == reader->index.records ||
            reader->offset + reader->next_start >= end) {
            reader->offset += reader->next_start;
            reader->next_start = reader->next_record = reader->index.records = 0;
            if (reader->offset < end && reader->layout->width > 0 && !index_chunk(reader, why)) {
                return false;
            }
            if (reader->index.records == 0) {
                return check_end(reader, why);
            }
        }
        if (!take_records(reader, why)) {
            return false;
        }
    }
    return true;
}
