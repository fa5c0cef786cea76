/* Reading the rows of one text or JSON Lines part of pairs. */
#include <stdlib.h>

#include "base/array.h"
#include "record/number_text.h"
#include "result/json_row.h"
#include "result/read/part_stream.h"

typedef struct text_reader {
    record_source source;
    part_file part;
    part_stream *stream;
    size_t record_size; /* 0 for lines */
    buffer window;
    size_t taken;    /* of the window */
    size_t searched; /* how much after that is known to hold no line end */
    bool at_end;
    uint64_t rows;
    record batch[BATCH_ROWS];
    uint64_t numbers[BATCH_ROWS][2];
} text_reader;

static bool fail_damaged(const text_reader *text, failure *why)
{
    return fail(why, "%s is damaged at row %ju", text->part.path, (uintmax_t)text->rows + 1);
}

static bool parse_field(mr_type type, uint64_t *number, mr_bytes *field)
{
    if (!type_is_number(type)) {
        return type <= 0 || field->size == type_width(type);
    }
    mr_bytes digits = *field;
    *field = mr_bytes_of(number, sizeof *number);
    return number_parse(digits, type, number);
}

static bool parse_line(const part_file *part, mr_bytes line, uint64_t numbers[2], record *row)
{
    const char *tab = NULL;
    if (part->summary.split == SPLIT_LAST_TAB) {
        tab = memrchr(line.data, '\t', line.size);
    } else if (part->summary.split != SPLIT_NOWHERE && part->schema.value != MR_NONE) {
        tab = memchr(line.data, '\t', line.size);
    }
    *row = (record){line, mr_no_value()};
    if (tab != NULL) {
        row->key.size = (size_t)(tab - line.data);
        row->value = mr_bytes_of(tab + 1, line.size - row->key.size - 1);
    }
    return parse_field(part->schema.key, &numbers[0], &row->key) &&
           parse_field(part->schema.value, &numbers[1], &row->value);
}

/* The size of the next row with its line end; 0 if the window holds no whole one. */
static size_t measure_row(text_reader *text)
{
    size_t left = text->window.size - text->taken;
    if (text->record_size > 0 || left == 0) {
        return left >= text->record_size ? text->record_size : 0;
    }
    const char *start = text->window.data + text->taken;
    const char *end = memchr(start + text->searched, '\n', left - text->searched);
    text->searched = end != NULL ? 0 : left;
    return end != NULL ? (size_t)(end - start) + 1 : 0;
}

static bool take_row(text_reader *text, size_t size)
{
    const result_schema *schema = &text->part.schema;
    char *start = text->window.data + text->taken;
    uint64_t *numbers = text->numbers[text->source.count];
    record *row = &text->source.batch[text->source.count];
    text->taken += size;
    if (text->record_size > 0) {
        size_t key_size = type_width(schema->key);
        row->key = mr_bytes_of(start, key_size);
        row->value = mr_bytes_of(size > key_size ? start + key_size : NULL, size - key_size);
        return true;
    }
    return text->part.stored.format == FORMAT_JSONL
               ? json_parse_row(start, size - 1, schema, numbers, row)
               : parse_line(&text->part, mr_bytes_of(start, size - 1), numbers, row);
}

static bool read_more(text_reader *text, failure *why)
{
    const part_summary *summary = &text->part.summary;
    buffer *window = &text->window;
    if (text->taken > 0) {
        window->size -= text->taken;
        memmove(window->data, window->data + text->taken, window->size);
        text->taken = 0;
    }
    if (window->size > summary->largest_row) {
        return fail_damaged(text, why);
    }
    char *place = buffer_reserve(window, BATCH_BYTES);
    size_t got = 0;
    bool ok = (place != NULL || fail_memory(why)) &&
              part_stream_read(text->stream, place, BATCH_BYTES, &got, why);
    window->size += got;
    text->at_end = got < BATCH_BYTES;
    return ok;
}

static bool check_end(const text_reader *text, failure *why)
{
    const part_summary *summary = &text->part.summary;
    return (text->taken == text->window.size &&
            (text->rows == summary->rows || summary->split == SPLIT_UNKNOWN)) ||
           fail_damaged(text, why);
}

static bool fill(record_source *source, failure *why)
{
    text_reader *text = (text_reader *)source;
    source->count = 0;
    while (source->count < BATCH_ROWS) {
        size_t size = measure_row(text);
        if (size > 0) {
            if (!take_row(text, size)) {
                return fail_damaged(text, why);
            }
            source->count++;
            text->rows++;
        } else if (source->count > 0) {
            break;
        } else if (text->at_end) {
            return check_end(text, why);
        } else if (!read_more(text, why)) {
            return false;
        }
    }
    return true;
}

static void free_text(record_source *source)
{
    text_reader *text = (text_reader *)source;
    part_stream_close(text->stream);
    buffer_free(&text->window);
    free(text);
}

record_source *text_reader_open(const part_file *part, failure *why)
{
    text_reader *text = array_new(1, sizeof *text, why);
    if (text == NULL) {
        return NULL;
    }
    text->source = (record_source){fill, free_text, text->batch, 0};
    text->part = *part;
    if (part->summary.split == SPLIT_UNKNOWN) {
        text->part.schema =
            (result_schema){.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_CUSTOM};
    }
    if (part->stored.format == FORMAT_TEXT && schema_is_raw(&text->part.schema)) {
        text->record_size = type_width(part->schema.key) + type_width(part->schema.value);
    }
    text->stream = part_stream_open(&text->part, why);
    if (text->stream == NULL) {
        free_text(&text->source);
        return NULL;
    }
    return &text->source;
}
