/* Converting the fields of a batch, a column at a time. The usual spellings take a short way, and
 * convert_value has the last word on all others. */
#include <math.h>

#include "base/array.h"
#include "base/copy.h"
#include "base/utf8.h"
#include "input/parser/csv_reader.h"
#include "input/parser/parse_double.h"

/* The value of one to eight digits. */
static ALWAYS_INLINE bool parse_digits(const char *at, size_t count, uint64_t *value)
{
    uint64_t digits = (load_little_endian(at) ^ EACH_BYTE * '0') << (64 - 8 * count);
    uint64_t wrong = (digits | (digits + EACH_BYTE * 0x76)) & EACH_BYTE << 7;
    digits = (digits * (1 + (10 << 8)) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000ffff0000ffff);
    *value = digits * (1 + (UINT64_C(10000) << 32)) >> 32;
    return wrong == 0;
}

static ALWAYS_INLINE bool parse_plain_integer(mr_bytes text, int64_t *out)
{
    bool negative = text.data[0] == '-';
    const char *at = text.data + negative;
    size_t count = text.size - negative;
    uint64_t value = 0;
    bool ok = false;
    if (count - 1 < 8) {
        ok = parse_digits(at, count, &value);
    } else if (count - 1 < 16) {
        uint64_t low = 0;
        ok = parse_digits(at, count - 8, &value) && parse_digits(at + count - 8, 8, &low);
        value = value * 100000000 + low;
    }
    *out = (int64_t)((value ^ -(uint64_t)negative) + negative);
    return ok & ((at[0] != '0') | (count == 1));
}

static ALWAYS_INLINE bool parse_plain_double(mr_bytes text, char decimal, double *out)
{
    const char *at = text.data + (text.data[0] == '-');
    /* An integer that is too long for int64 is text. */
    return is_digit(at[0]) && !((at[0] == '0') & is_digit(at[1])) &&
           parse_double(text.data, text.size, decimal, out) && fabs(*out) < 9e18;
}

/* 0 if no number may take the short way. */
static char plain_decimal(number_style style)
{
    return (char)(style == NUMBERS_EITHER ? 0 : style == NUMBERS_COMMA ? ',' : '.');
}

static bool refuse_field(const csv_reader *reader, const column_target *target, mr_bytes field,
                         const char *problem, failure *why)
{
    uint64_t offset = reader->offset + (uint64_t)(field.data - reader->text.data);
    return refuse_value(reader->request, reader->window, offset, target->field->name, field,
                        problem, why);
}

static bool convert_field(const csv_reader *reader, const column_target *target, mr_bytes field,
                          size_t row, void *out, failure *why)
{
    if (csv_strip_quotes(reader->layout->syntax, &field) && target->field->type == MR_INT64 &&
        target->field->length == 0 && parse_plain_integer(field, out)) {
        return true;
    }
    const char *problem = convert_value(target, field, row, out);
    return problem == NULL || refuse_field(reader, target, field, problem, why);
}

static bool convert_integers(const csv_reader *reader, csv_fields fields,
                             const column_target *target, int64_t *out, failure *why)
{
    size_t rows = reader->rows;
    size_t stretch = 4; /* grows while the kernel gets nowhere, as with long integers */
    for (size_t row = 0; row < rows;) {
        if (reader->kernel->parse_integers != NULL) {
            size_t reached = reader->kernel->parse_integers(&fields, row, rows, out);
            stretch = reached > row ? 4 : stretch * 2;
            row = reached;
        }
        for (size_t stop = min_u64(row + stretch, rows); row < stop; row++) {
            mr_bytes field = csv_field_at(fields, row);
            if (!parse_plain_integer(field, out + row) &&
                !convert_field(reader, target, field, row, out + row, why)) {
                return false;
            }
        }
    }
    return true;
}

static bool convert_fixed(const csv_reader *reader, csv_fields fields, const column_target *target,
                          failure *why)
{
    size_t rows = reader->rows;
    void *out = builder_extend(target->builder, target->column, rows);
    if (out == NULL) {
        return fail_memory(why);
    }
    mr_type type = target->field->length == 0 ? target->field->type : MR_NONE;
    char decimal = plain_decimal(target->style);
    if (type == MR_INT64) {
        return convert_integers(reader, fields, target, out, why);
    }
    size_t width = field_width(target->field);
    bool doubles = type == MR_DOUBLE && decimal != 0;
    for (size_t row = 0; row < rows; row++) {
        void *to = (char *)out + row * width;
        mr_bytes field = csv_field_at(fields, row);
        if (!(doubles && parse_plain_double(field, decimal, to)) &&
            !convert_field(reader, target, field, row, to, why)) {
            return false;
        }
    }
    return true;
}

static ALWAYS_INLINE void copy_wide(char *to, mr_bytes text)
{
    memcpy(to, text.data, WIDE_COPY);
    if (text.size > WIDE_COPY) {
        memcpy(to, text.data, text.size);
    }
}

static ALWAYS_INLINE size_t copy_quoted(char *to, mr_bytes inside)
{
    /* The closing quote follows, so the first quote tells whether there is one inside. */
    for (size_t at = 0; at < WIDE_COPY; at += 8) {
        uint64_t differs = load_little_endian(inside.data + at) ^ EACH_BYTE * '"';
        uint64_t quotes = (differs - EACH_BYTE) & ~differs & EACH_BYTE << 7;
        if (quotes != 0) {
            if (at + (size_t)__builtin_ctzll(quotes) / 8 < inside.size) {
                break;
            }
            memcpy(to, inside.data, WIDE_COPY);
            return inside.size;
        }
    }
    return csv_unescape(inside, to);
}

static ALWAYS_INLINE void copy_fields(const csv_reader *reader, csv_fields fields,
                                      const column_target *target, text_room room, bool plain)
{
    csv_syntax syntax = reader->layout->syntax;
    bool padded = reader->layout->padded;
    size_t rows = reader->rows;
    size_t end = 0;
    for (size_t row = 0; row < rows; row++) {
        mr_bytes field = csv_field_at(fields, row);
        if (!plain && csv_strip_quotes(syntax, &field)) {
            if (field.size == 0 && reader->layout->quotes_all) {
                builder_set_null(target->builder, target->column, row);
            }
            end += copy_quoted(room.data + end, field);
        } else {
            field = !plain && padded ? trim_spaces(field) : field;
            if (field.size == 0) {
                builder_set_null(target->builder, target->column, row);
            }
            copy_wide(room.data + end, field);
            end += field.size;
        }
        room.ends[row] = (int32_t)end;
    }
}

static void unescape_column(text_room room, size_t rows)
{
    if (memchr(room.data, '\\', (size_t)room.ends[rows - 1]) == NULL) {
        return;
    }
    for (size_t row = 0, start = 0, size = 0; row < rows; row++) {
        size_t end = (size_t)room.ends[row];
        size += unescape_bytes(mr_bytes_of(room.data + start, end - start), room.data + size);
        room.ends[row] = (int32_t)size;
        start = end;
    }
}

static bool check_utf8(const csv_reader *reader, csv_fields fields, const column_target *target,
                       text_room room, failure *why)
{
    size_t size = (size_t)room.ends[reader->rows - 1];
    size_t valid = utf8_valid_prefix(mr_bytes_of(room.data, size));
    for (size_t row = 0; row < reader->rows; row++) {
        /* Two values may each hold half of a character. */
        size_t end = (size_t)room.ends[row];
        if (end > valid || (end < valid && utf8_is_trailing(room.data[end]))) {
            return refuse_field(reader, target, csv_field_at(fields, row), NOT_UTF8, why);
        }
    }
    return true;
}

static value_kind classify_field(const csv_layout *layout, size_t column, mr_bytes *field)
{
    parsed_number number;
    if (parse_plain_integer(*field, &number.integer)) {
        return VALUE_INTEGER;
    }
    bool quoted = csv_strip_quotes(layout->syntax, field);
    value_kind kind = classify_value(*field, layout->style, false, &number);
    bool is_text = quoted && kind != VALUE_MISSING && column < layout->quotes_text.size &&
                   layout->quotes_text.data[column] &&
                   (layout->is_exact || memchr(field->data, ',', field->size) == NULL);
    return is_text ? VALUE_TEXT : kind;
}

static bool convert_text(const csv_reader *reader, size_t column, const column_target *target,
                         failure *why)
{
    csv_fields fields = csv_reader_fields(reader, column);
    for (size_t row = 0; target->unproven && row < reader->rows; row++) {
        mr_bytes field = csv_field_at(fields, row);
        if (classify_field(reader->layout, column, &field) != VALUE_MISSING) {
            return refuse_field(reader, target, field, NOT_AS_GUESSED, why);
        }
    }
    /* The size of the chunk is a free bound, but too loose to reserve for each of many columns. */
    size_t bytes = reader->text.size;
    if (bytes * reader->request->schema->count > 8 * BATCH_MOST_BYTES) {
        bytes = 0;
        for (size_t row = 0; row < reader->rows; row++) {
            bytes += csv_field_at(fields, row).size;
        }
    }
    text_room room = builder_extend_text(target->builder, target->column, reader->rows, bytes);
    if (room.data == NULL) {
        return fail_memory(why);
    }
    if (reader->index.has_quotes || reader->layout->padded) {
        copy_fields(reader, fields, target, room, false);
    } else {
        copy_fields(reader, fields, target, room, true);
    }
    if (target->field->type == MR_BYTES) {
        unescape_column(room, reader->rows);
    }
    return !reader->index.beyond_ascii || target->field->type != MR_TEXT ||
           check_utf8(reader, fields, target, room, why);
}

/* Where a scan would take "12" for text, it refutes the guess of a number. */
static bool check_quoted(const csv_reader *reader, size_t column, const column_target *target,
                         failure *why)
{
    const buffer *quotes_text = &reader->layout->quotes_text;
    if (reader->request->guess == NULL || target->declared || !reader->index.has_quotes ||
        column >= quotes_text->size || !quotes_text->data[column]) {
        return true;
    }
    csv_fields fields = csv_reader_fields(reader, column);
    for (size_t row = 0; row < reader->rows; row++) {
        mr_bytes field = csv_field_at(fields, row);
        if (!is_digit(field.data[0]) &&
            classify_field(reader->layout, column, &field) == VALUE_TEXT) {
            return refuse_field(reader, target, field, NOT_AS_GUESSED, why);
        }
    }
    return true;
}

bool csv_convert_column(const csv_reader *reader, size_t column, const column_target *target,
                        failure *why)
{
    return field_is_variable(target->field)
               ? convert_text(reader, column, target, why)
               : check_quoted(reader, column, target, why) &&
                     convert_fixed(reader, csv_reader_fields(reader, column), target, why);
}

bool csv_scan_column(const csv_reader *reader, size_t column, table_evidence *evidence,
                     size_t entry, failure *why)
{
    csv_fields fields = csv_reader_fields(reader, column);
    const column_evidence *seen = &evidence->columns[entry];
    char decimal = plain_decimal(reader->layout->style);
    for (size_t row = 0; row < reader->rows && !column_has_seen(seen, VALUE_TEXT); row++) {
        mr_bytes field = csv_field_at(fields, row);
        double real = 0;
        if (decimal != 0 && column_has_seen(seen, VALUE_DOUBLE) &&
            parse_plain_double(field, decimal, &real)) {
            continue;
        }
        value_kind kind = classify_field(reader->layout, column, &field);
        uint64_t offset = reader->offset + (uint64_t)(field.data - reader->text.data);
        if (!column_has_seen(seen, kind) &&
            !table_evidence_note(evidence, entry, kind, reader->window, offset, field, why)) {
            return false;
        }
    }
    return true;
}
