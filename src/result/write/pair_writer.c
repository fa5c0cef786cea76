/* Pairs as text without a header, and as JSON Lines. */
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "input/parser/table_evidence.h"
#include "record/number_text.h"
#include "result/json_row.h"
#include "result/row_text.h"
#include "result/write/text_file.h"
#include "result/write/text_writer.h"

enum {
    LONG_ROW = 256 * KIB,
    PIECE_SIZE = 48 * KIB /* of a long field in JSON: a multiple of three, for base64 */
};

/* What decides how lines of text can be split into keys and values again. */
typedef struct text_traits {
    bool line_end_within;
    bool tab_in_key;
    bool tab_in_value;
    uint64_t values;
} text_traits;

typedef struct pair_writer {
    format_writer writer;
    result_schema schema;
    bool is_json;
    bool checks_lines; /* a row that is binary or spans lines is refused */
    bool is_read_again;
    text_file out;
    uint64_t rows;
    uint64_t largest_row;
    text_traits traits;
} pair_writer;

static bool begin(format_writer *base, const char *path, failure *why)
{
    pair_writer *writer = (pair_writer *)base;
    writer->rows = writer->largest_row = 0;
    writer->traits = (text_traits){0};
    return text_file_begin(&writer->out, path, why);
}

static inline void put(pair_writer *writer, const char *text)
{
    buffer_append(&writer->out.pending, text, strlen(text));
}

/* Follows the word "key" or "value". */
static bool put_json_field(pair_writer *writer, mr_type type, mr_bytes field, failure *why)
{
    if (type_is_number(type)) {
        put(writer, "\":");
        json_append_number(&writer->out.pending, type, field);
        return true;
    }
    bool is_text = json_can_hold(field);
    put(writer, is_text ? "\":\"" : "_base64\":\"");
    for (size_t done = 0; done < field.size; done += PIECE_SIZE) {
        mr_bytes piece = mr_bytes_of(field.data + done, min_u64(PIECE_SIZE, field.size - done));
        (is_text ? json_append_escaped : json_append_base64)(&writer->out.pending, piece);
        if (!text_file_flush_if_full(&writer->out, why)) {
            return false;
        }
    }
    put(writer, "\"");
    return true;
}

static bool has_value(const pair_writer *writer, const record *row)
{
    return row->value.data != NULL && writer->schema.value != MR_NONE;
}

static bool put_json_row(pair_writer *writer, const record *row, failure *why)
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

static bool put_long_field(pair_writer *writer, mr_type type, mr_bytes field, failure *why)
{
    if (type_is_number(type)) {
        field_append_text(&writer->out.pending, type, field);
        return true;
    }
    return text_file_put(&writer->out, field, why);
}

/* What row_append_text gives, without a copy of the row. */
static bool put_long_row(pair_writer *writer, const record *row, failure *why)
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

static void observe(pair_writer *writer, const record *row)
{
    text_traits *traits = &writer->traits;
    observe_field(traits, writer->schema.key, row->key, &traits->tab_in_key);
    if (has_value(writer, row)) {
        traits->values++;
        observe_field(traits, writer->schema.value, row->value, &traits->tab_in_value);
    }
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

static const char *show_key(mr_type type, mr_bytes key, char excerpt[EXCERPT_SIZE])
{
    char digits[NUMBER_TEXT_SIZE];
    if (type_is_number(type)) {
        key = mr_bytes_of(digits, (size_t)(number_write(digits, type, key) - digits));
    }
    return value_excerpt(key, excerpt);
}

static bool check_line(const pair_writer *writer, const record *row, failure *why)
{
    bool alone = !has_value(writer, row);
    char excerpt[EXCERPT_SIZE];
    return (fits_on_line(writer->schema.key, row->key, alone) &&
            (alone || fits_on_line(writer->schema.value, row->value, false))) ||
           refuse(why,
                  "the row '%s' holds a line end or binary data, which would tear the table; end "
                  "the name in .jsonl or .h5, which keep any bytes",
                  show_key(writer->schema.key, row->key, excerpt));
}

static bool add(format_writer *base, mr_bytes key, mr_bytes value, failure *why)
{
    pair_writer *writer = (pair_writer *)base;
    text_file *out = &writer->out;
    const record *row = &(record){key, value};
    if (writer->checks_lines && !check_line(writer, row, why)) {
        return false;
    }
    uint64_t start = out->flushed + out->pending.size;
    bool ok = true;
    if (writer->is_json) {
        ok = put_json_row(writer, row, why);
    } else if (key.size + value.size > LONG_ROW) {
        ok = put_long_row(writer, row, why);
    } else {
        row_append_text(&out->pending, &writer->schema, row);
    }
    if (writer->is_read_again && !writer->is_json && !schema_is_raw(&writer->schema)) {
        observe(writer, row);
    }
    writer->rows++;
    writer->largest_row = max_u64(writer->largest_row, out->flushed + out->pending.size - start);
    return ok && text_file_flush_if_full(out, why);
}

static bool end(format_writer *base, const provenance *origin, part_summary *summary, failure *why)
{
    pair_writer *writer = (pair_writer *)base;
    (void)origin;
    summary->rows = writer->rows;
    summary->largest_row = writer->largest_row;
    summary->split = choose_split(&writer->traits, writer->rows);
    return text_file_end(&writer->out, summary, why);
}

static void abandon(format_writer *base)
{
    new_file_abandon(&((pair_writer *)base)->out.file);
}

static void free_writer(format_writer *base)
{
    text_file_free(&((pair_writer *)base)->out);
    free(base);
}

format_writer *pair_writer_new(const writer_settings *settings, failure *why)
{
    pair_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL) {
        return NULL;
    }
    const result_schema *schema = &settings->schema;
    output_format format = settings->stored.format;
    bool has_binary_values = schema->value > 0 && !schema_is_raw(schema);
    *writer = (pair_writer){.writer = {begin, add, NULL, end, abandon, free_writer},
                            .schema = *schema,
                            .is_json = format == FORMAT_JSONL,
                            .checks_lines = format == FORMAT_TEXT
                                                ? settings->kind == OUTPUT_FILE && has_binary_values
                                                : format != FORMAT_JSONL,
                            .is_read_again = settings->kind == OUTPUT_FOLDER};
    if (!text_file_init(&writer->out, settings, why)) {
        free_writer(&writer->writer);
        return NULL;
    }
    return &writer->writer;
}
