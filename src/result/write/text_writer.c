#include "result/write/text_writer.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/new_file.h"
#include "base/quantity.h"
#include "result/json_row.h"
#include "result/row_text.h"

enum {
    FLUSH_SIZE = 256 * KIB,
    PIECE_SIZE = 48 * KIB /* of a long field in JSON: a multiple of three, for base64 */
};

/* What decides how lines of text can be split into keys and values again. */
typedef struct text_traits {
    bool line_end_within;
    bool tab_in_key;
    bool tab_in_value;
    uint64_t values;
} text_traits;

struct text_writer {
    result_schema schema;
    output_format format;
    checksum *sum; /* only for parts */
    new_file file; /* not open for standard output */
    writeback recent;
    buffer pending;
    uint64_t written;
    uint64_t rows;
    uint64_t largest_row;
    text_traits traits;
};

text_writer *text_writer_new(const result_schema *schema, output_format format, bool for_parts,
                             failure *why)
{
    text_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL) {
        return NULL;
    }
    writer->schema = *schema;
    writer->format = format;
    writer->sum = for_parts ? checksum_new(why) : NULL;
    if (for_parts && writer->sum == NULL) {
        free(writer);
        return NULL;
    }
    return writer;
}

void text_writer_abandon(text_writer *writer)
{
    new_file_abandon(&writer->file);
}

void text_writer_free(text_writer *writer)
{
    if (writer != NULL) {
        text_writer_abandon(writer);
        buffer_free(&writer->pending);
        checksum_free(writer->sum);
        writeback_free(&writer->recent);
        free(writer);
    }
}

bool text_writer_begin(text_writer *writer, const char *path, failure *why)
{
    text_writer_abandon(writer);
    buffer_clear(&writer->pending);
    writer->written = writer->rows = writer->largest_row = 0;
    writer->traits = (text_traits){0};
    if (writer->sum != NULL) {
        checksum_reset(writer->sum);
    }
    return path == NULL || new_file_create(&writer->file, path, &writer->recent, why);
}

static bool print(mr_bytes bytes, failure *why)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t moved = write(STDOUT_FILENO, bytes.data + done, bytes.size - done);
        if (moved >= 0) {
            done += (size_t)moved;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno != EPIPE && fail_errno(why, "cannot write standard output");
        }
    }
    return true;
}

static bool write_out(text_writer *writer, mr_bytes bytes, failure *why)
{
    uint64_t offset = writer->written;
    writer->written += bytes.size;
    if (writer->sum != NULL) {
        checksum_add(writer->sum, bytes.data, bytes.size);
    }
    return writer->file.path != NULL
               ? new_file_write_at(&writer->file, bytes.data, bytes.size, offset, why)
               : print(bytes, why);
}

static bool flush(text_writer *writer, failure *why)
{
    bool ok = buffer_check(&writer->pending, why) &&
              write_out(writer, buffer_bytes(&writer->pending), why);
    buffer_clear(&writer->pending);
    return ok;
}

static bool flush_if_full(text_writer *writer, failure *why)
{
    return (writer->pending.size < FLUSH_SIZE && !writer->pending.failed) || flush(writer, why);
}

static inline void put(text_writer *writer, const char *text)
{
    buffer_append(&writer->pending, text, strlen(text));
}

/* Follows the word "key" or "value". */
static bool put_json_field(text_writer *writer, mr_type type, mr_bytes field, failure *why)
{
    if (type_is_number(type)) {
        put(writer, "\":");
        json_append_number(&writer->pending, type, field);
        return true;
    }
    bool is_text = json_can_hold(field);
    put(writer, is_text ? "\":\"" : "_base64\":\"");
    for (size_t done = 0; done < field.size; done += PIECE_SIZE) {
        mr_bytes piece = mr_bytes_of(field.data + done, min_u64(PIECE_SIZE, field.size - done));
        (is_text ? json_append_escaped : json_append_base64)(&writer->pending, piece);
        if (!flush_if_full(writer, why)) {
            return false;
        }
    }
    put(writer, "\"");
    return true;
}

static bool has_value(const text_writer *writer, const record *row)
{
    return row->value.data != NULL && writer->schema.value != MR_NONE;
}

static bool put_json_row(text_writer *writer, const record *row, failure *why)
{
    put(writer, "{\"key");
    bool ok = put_json_field(writer, writer->schema.key, row->key, why);
    if (ok && has_value(writer, row)) {
        put(writer, ",\"value");
        ok = put_json_field(writer, writer->schema.value, row->value, why);
    }
    put(writer, "}\n");
    return ok;
}

static bool put_long_field(text_writer *writer, mr_type type, mr_bytes field, failure *why)
{
    if (type_is_number(type)) {
        field_append_text(&writer->pending, type, field);
        return true;
    }
    return flush(writer, why) && write_out(writer, field, why);
}

/* What row_append_text gives, without a copy of the row. */
static bool put_long_row(text_writer *writer, const record *row, failure *why)
{
    bool is_line = !schema_is_raw(&writer->schema);
    bool ok = put_long_field(writer, writer->schema.key, row->key, why);
    if (ok && has_value(writer, row)) {
        put(writer, is_line ? "\t" : "");
        ok = put_long_field(writer, writer->schema.value, row->value, why);
    }
    put(writer, is_line ? "\n" : "");
    return ok;
}

static void observe_field(text_traits *traits, mr_type type, mr_bytes field, bool *has_tab)
{
    if (!type_is_number(type) && field.size > 0) {
        traits->line_end_within |= memchr(field.data, '\n', field.size) != NULL;
        *has_tab = *has_tab || memchr(field.data, '\t', field.size) != NULL;
    }
}

static void observe(text_writer *writer, const record *row)
{
    text_traits *traits = &writer->traits;
    observe_field(traits, writer->schema.key, row->key, &traits->tab_in_key);
    if (has_value(writer, row)) {
        traits->values++;
        observe_field(traits, writer->schema.value, row->value, &traits->tab_in_value);
    }
}

bool text_writer_add(text_writer *writer, const record *row, failure *why)
{
    uint64_t start = writer->written + writer->pending.size;
    bool ok = true;
    if (writer->format == FORMAT_JSONL) {
        ok = put_json_row(writer, row, why);
    } else if (row->key.size + row->value.size > FLUSH_SIZE) {
        ok = put_long_row(writer, row, why);
    } else {
        row_append_text(&writer->pending, &writer->schema, row);
    }
    if (writer->sum != NULL && writer->format == FORMAT_TEXT && !schema_is_raw(&writer->schema)) {
        observe(writer, row);
    }
    writer->rows++;
    writer->largest_row =
        max_u64(writer->largest_row, writer->written + writer->pending.size - start);
    return ok && flush_if_full(writer, why);
}

static line_split choose_split(const text_traits *traits, uint64_t rows)
{
    if (traits->line_end_within) {
        return SPLIT_UNKNOWN;
    }
    if (traits->values == 0) {
        return SPLIT_NOWHERE;
    }
    if (!traits->tab_in_key) {
        return SPLIT_FIRST_TAB;
    }
    return !traits->tab_in_value && traits->values == rows ? SPLIT_LAST_TAB : SPLIT_UNKNOWN;
}

bool text_writer_end(text_writer *writer, part_summary *summary, failure *why)
{
    bool ok =
        flush(writer, why) && (writer->file.path == NULL || new_file_finish(&writer->file, why));
    text_writer_abandon(writer);
    summary->rows = writer->rows;
    summary->bytes = writer->written;
    summary->largest_row = writer->largest_row;
    summary->checksum = writer->sum != NULL ? checksum_value(writer->sum) : 0;
    summary->split = choose_split(&writer->traits, writer->rows);
    return ok;
}

static bool fits_on_line(mr_type type, mr_bytes field, bool is_whole_line)
{
    if (type_is_number(type) || field.size == 0) {
        return true;
    }
    if (type == MR_BYTES) {
        return memchr(field.data, '\n', field.size) == NULL &&
               (is_whole_line || memchr(field.data, '\0', field.size) == NULL);
    }
    for (size_t i = 0; i < field.size; i++) {
        if ((unsigned char)field.data[i] < ' ') {
            return false;
        }
    }
    return json_can_hold(field);
}

static bool check_line(const text_writer *writer, const record *row, failure *why)
{
    bool alone = !has_value(writer, row);
    return (fits_on_line(writer->schema.key, row->key, alone) &&
            (alone || fits_on_line(writer->schema.value, row->value, false))) ||
           refuse(why,
                  "row %ju holds a line end or binary data, which would tear the table; end the "
                  "name in .jsonl or .h5, which keep any bytes",
                  (uintmax_t)writer->rows + 1);
}

static bool write_all(merge *rows, const result_schema *schema, output_format format, bool as_lines,
                      const char *path, failure *why)
{
    text_writer *writer = text_writer_new(schema, format, false, why);
    bool going = writer != NULL && text_writer_begin(writer, path, why);
    for (record row; going && merge_next(rows, &row, why);) {
        going = (!as_lines || check_line(writer, &row, why)) && text_writer_add(writer, &row, why);
    }
    if (going && !failure_is_set(why)) {
        text_writer_end(writer, &(part_summary){0}, why);
    }
    text_writer_free(writer);
    return !failure_is_set(why);
}

bool text_write_lines(merge *rows, const result_schema *schema, const char *path, failure *why)
{
    return write_all(rows, schema, FORMAT_TEXT, true, path, why);
}

bool text_write_all(merge *rows, const result_schema *schema, output_format format,
                    const char *path, failure *why)
{
    return write_all(rows, schema, format, false, path, why);
}
