/* Cells of text and bytes. One pass over the column finds the bytes that need a closer look, and
 * values without any are copied as they are. */
#include "base/copy.h"
#include "base/utf8.h"
#include "input/parser/csv_quoting.h"
#include "result/json_row.h"
#include "result/render/cells.h"
#include "result/render/spreadsheet.h"

typedef int8_t byte_vector __attribute__((vector_size(16)));

/* Control bytes are always special. */
typedef struct special_bytes {
    int8_t listed[5];
    int8_t least; /* INT8_MIN, or 0 to count the bytes beyond ASCII */
} special_bytes;

/* A reader tells the separator from the header, unless there is only one column. */
static special_bytes bytes_to_quote(const cell_writer *cells, bool any_separator)
{
    int8_t separator = (int8_t)cells->dialect.separator;
    if (separator == 0) {
        return (special_bytes){{'"', '\\'}, INT8_MIN};
    }
    return any_separator || cells->dialect.spreadsheet
               ? (special_bytes){{'"', ',', ';', '|'}, INT8_MIN}
               : (special_bytes){{'"', separator}, INT8_MIN};
}

static ALWAYS_INLINE size_t find_in_block(const special_bytes *special, byte_vector block)
{
    byte_vector found = ((block & -32) == 0) | (block < special->least);
    for (size_t i = 0; i < sizeof special->listed; i++) {
        found |= block == special->listed[i];
    }
    uint64_t low = load_little_endian((const char *)&found);
    uint64_t high = load_little_endian((const char *)&found + 8);
    if ((low | high) == 0) {
        return sizeof block;
    }
    return (size_t)(low != 0 ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high)) / 8;
}

/* The first special byte, or `end`. */
static const char *find_special(special_bytes special, const char *at, const char *end)
{
    byte_vector block;
    for (; (size_t)(end - at) >= sizeof block; at += sizeof block) {
        memcpy(&block, at, sizeof block);
        size_t found = find_in_block(&special, block);
        if (found < sizeof block) {
            return at + found;
        }
    }
    block = (byte_vector){0};
    copy_field((char *)&block, at, (size_t)(end - at));
    return at + find_in_block(&special, block);
}

static bool has_special(special_bytes special, mr_bytes text)
{
    return find_special(special, text.data, text.data + text.size) < text.data + text.size;
}

static bool has_loose_ends(mr_bytes text)
{
    return text.size == 0 || text.data[0] == ' ' || text.data[text.size - 1] == ' ' ||
           byte_order_mark_size(text) > 0;
}

static bool holds_escape(mr_bytes bytes)
{
    const char *end = bytes.data + bytes.size;
    for (const char *at = bytes.data; (at = memchr(at, '\\', (size_t)(end - at))) != NULL; at++) {
        if (escaped_byte(at, end) >= 0) {
            return true;
        }
    }
    return false;
}

bool bytes_need_escapes(mr_bytes bytes)
{
    return utf8_valid_prefix(bytes) < bytes.size || memchr(bytes.data, '\0', bytes.size) != NULL ||
           holds_escape(bytes);
}

/* Bytes that are plain text stay so. Others are spelled as DuckDB spells a BLOB. */
static mr_bytes bytes_as_text(buffer *escaped, mr_bytes bytes)
{
    if (!bytes_need_escapes(bytes)) {
        return bytes;
    }
    static const char HEX[] = "0123456789ABCDEF";
    escaped->size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\';
        const char code[] = {(char)(is_plain ? byte : '\\'), 'x', HEX[byte >> 4], HEX[byte & 15]};
        buffer_append(escaped, code, is_plain ? 1 : sizeof code);
    }
    return buffer_bytes(escaped);
}

static void append_field(cell_writer *cells, mr_bytes text, bool quoted)
{
    buffer *out = &cells->text;
    if (cells->dialect.separator == 0) {
        buffer_append(out, "\"", 1);
        json_append_escaped(out, text);
        buffer_append(out, "\"", 1);
    } else if (cells->dialect.spreadsheet && spreadsheet_may_convert(text)) {
        buffer protected = {0};
        spreadsheet_append_protected(&protected, text);
        csv_append_quoted(out, buffer_bytes(&protected));
        out->failed |= protected.failed;
        buffer_free(&protected);
    } else if (quoted) {
        csv_append_quoted(out, text);
    } else {
        buffer_append(out, text.data, text.size);
    }
}

void cells_append_name(cell_writer *cells, const char *name, bool force_quotes)
{
    mr_bytes text = mr_string(name);
    append_field(cells, text,
                 force_quotes || has_loose_ends(text) || name[0] == '#' ||
                     has_special(bytes_to_quote(cells, true), text));
}

static void append_with_care(cell_writer *cells, const mr_field *field, mr_bytes text)
{
    if (field->type != MR_TEXT) {
        text = bytes_as_text(&cells->escaped, text);
        cells->text.failed |= cells->escaped.failed;
    }
    bool is_csv = cells->dialect.separator != 0;
    bool is_number = is_csv && csv_looks_like_number(text);
    cells->needs_exact |= is_number && memchr(text.data, ',', text.size) != NULL;
    /* A row like the header would be left out. */
    append_field(cells, text,
                 !is_csv || is_number || has_loose_ends(text) ||
                     mr_equal(text, mr_string(field->name)) ||
                     has_special(bytes_to_quote(cells, cells->is_only_column), text));
}

/* False only for text that its ends show to be no number, null or name, and to need no quotes. */
static ALWAYS_INLINE bool has_doubtful_ends(mr_bytes text, mr_bytes name)
{
    if (text.size == 0) {
        return true;
    }
    uint8_t first = (uint8_t)text.data[0];
    char last = text.data[text.size - 1];
    /* NA, nan, null, inf and infinity */
    bool may_be_word =
        (((first | 0x20) == 'n') | ((first | 0x20) == 'i')) & (text.size <= 8) & (last >= 'A');
    return (first <= '9') | (first == 0xef) | (last == ' ') | may_be_word |
           ((text.size == name.size) & (text.data[0] == name.data[0]));
}

static ALWAYS_INLINE mr_bytes value_of(const mr_column *column, size_t width, size_t row)
{
    return width == 0 ? mr_bytes_at(column, row)
                      : mr_bytes_of((const char *)column->data + row * width, width);
}

void cells_append_text(cell_writer *cells, cell_range range)
{
    const mr_column column = {range.column->validity, range.column->offsets,
                              range.column->data != NULL ? range.column->data : ""};
    size_t width = field_width(range.field);
    mr_bytes name = mr_string(range.field->name);
    mr_bytes null = cell_null(cells);
    size_t quotes = cells->dialect.separator == 0;
    bool doubts_all = cells->dialect.spreadsheet;
    special_bytes special = bytes_to_quote(cells, cells->is_only_column);
    if (range.field->type != MR_TEXT) {
        special.listed[4] = '\\';
        special.least = 0;
    }
    mr_bytes last = value_of(&column, width, range.first + range.count - 1);
    const char *end = last.data + last.size;
    const char *next = find_special(special, value_of(&column, width, range.first).data, end);

    buffer *text = &cells->text;
    for (size_t i = 0; i < range.count; i++) {
        /* Room for all the values that are left, if they are plain. */
        mr_bytes value = value_of(&column, width, range.first + i);
        char *out = buffer_reserve(text, (size_t)(end - value.data) + 4 * range.count + 1);
        if (out == NULL) {
            return;
        }
        const char *start = text->data;
        for (; i < range.count; i++) {
            value = value_of(&column, width, range.first + i);
            if (mr_is_null(&column, range.first + i)) {
                copy_field(out, null.data, null.size);
                out += null.size;
            } else if (next < value.data + value.size || doubts_all ||
                       (quotes == 0 && has_doubtful_ends(value, name))) {
                break;
            } else {
                *out = '"';
                copy_field(out + quotes, value.data, value.size);
                out[quotes + value.size] = '"';
                out += value.size + 2 * quotes;
            }
            range.ends[i] = (size_t)(out - start);
        }
        text->size = (size_t)(out - start);
        if (i < range.count) {
            append_with_care(cells, range.field, value);
            range.ends[i] = text->size;
            const char *after = value.data + value.size;
            next = next < after ? find_special(special, after, end) : next;
        }
    }
}
