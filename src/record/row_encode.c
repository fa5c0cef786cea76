/* Each row gets a slot of the most that it can take, so that a column is encoded in one loop. */
#include "record/row_layout.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

mr_type row_key_type(const mr_schema *schema)
{
    return key_is_plain(schema) && schema->fields->type != MR_TEXT ? schema->fields->type
                                                                   : MR_BYTES;
}

mr_type row_value_type(const mr_schema *schema)
{
    if (!value_is_plain(schema)) {
        return schema->count == schema->key_count ? MR_NONE : MR_BYTES;
    }
    const mr_field *field = &schema->fields[schema->key_count];
    bool is_pair_type = field->type == MR_INT64 || field->type == MR_DOUBLE || field->type > 0;
    return is_pair_type && !field->nullable && field->length == 0 ? field->type : MR_BYTES;
}

bool row_is_pair(const mr_schema *schema)
{
    return key_is_plain(schema) && schema->count <= 2;
}

void encoded_fields_free(encoded_fields *encoded)
{
    free(encoded->rows);
    buffer_free(&encoded->memory);
    *encoded = (encoded_fields){0};
}

static inline char *end_of(mr_bytes row)
{
    return (char *)row.data + row.size;
}

static inline void put_null(mr_bytes *row)
{
    *end_of(*row) = (char)MARK_NULL;
    row->size++;
}

static inline void put_integer(mr_bytes *row, int64_t number)
{
    uint64_t sign = number < 0 ? UINT64_MAX : 0;
    unsigned size = (71 - (unsigned)__builtin_clzll(((uint64_t)number ^ sign) | 1)) / 8;
    uint64_t bytes = __builtin_bswap64((uint64_t)number << (64 - 8 * size));
    char *out = end_of(*row);
    out[0] = (char)((MARK_ZERO + size) ^ sign);
    memcpy(out + 1, &bytes, sizeof bytes);
    row->size += 1 + size;
}

static ALWAYS_INLINE void encode_integers(mr_bytes *rows, size_t count, mr_column column,
                                          mr_type type, int64_t flip)
{
    for (size_t i = 0; i < count; i++) {
        if (mr_is_null(&column, i)) {
            put_null(&rows[i]);
        } else {
            put_integer(&rows[i], flip ^ (type == MR_DATE   ? mr_date_at(&column, i)
                                          : type == MR_BOOL ? mr_bool_at(&column, i)
                                                            : mr_int_at(&column, i)));
        }
    }
}

static inline uint64_t rank_of(mr_type type, const char *element)
{
    uint64_t bits = load_u64(element);
    if (type != MR_DOUBLE) {
        return bits ^ SIGN_BIT;
    }
    double number = mr_as_double(mr_bytes_of(element, sizeof number));
    if (isnan(number)) {
        return UINT64_C(0xfff8) << 48;
    }
    return number < 0 ? ~bits : bits | SIGN_BIT;
}

static ALWAYS_INLINE void encode_fixed(mr_bytes *rows, size_t count, const mr_field *field,
                                       mr_column column, size_t width, bool ordered)
{
    for (size_t i = 0; i < count; i++) {
        if (mr_is_null(&column, i)) {
            put_null(&rows[i]);
            continue;
        }
        char *out = end_of(rows[i]);
        rows[i].size += 1 + width;
        *out++ = MARK_VALUE;
        memcpy(out, (const char *)column.data + i * width, width);
        for (size_t at = 0; ordered && field->type < 0 && at < width; at += sizeof(uint64_t)) {
            uint64_t rank = __builtin_bswap64(rank_of(field->type, out + at));
            memcpy(out + at, &rank, sizeof rank);
        }
        if (ordered && field->descending) {
            invert_bytes(out, out + width);
        }
    }
}

static size_t total_size(const mr_column *column, size_t count)
{
    return (size_t)(column->offsets[count] - column->offsets[0]);
}

static bool needs_escapes(const mr_column *column, size_t count)
{
    size_t size = total_size(column, count);
    const char *text = size > 0 ? (const char *)column->data + column->offsets[0] : "";
    return memchr(text, 0, size) != NULL || memchr(text, TEXT_ESCAPE, size) != NULL;
}

static char *escape(char *out, mr_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if ((uint8_t)text.data[i] <= TEXT_ESCAPE) {
            *out++ = TEXT_ESCAPE;
            *out++ = (char)(text.data[i] + 1);
        } else {
            *out++ = text.data[i];
        }
    }
    return out;
}

/* `limit` is the end of the column's bytes. */
static ALWAYS_INLINE char *put_text(char *out, mr_bytes text, const char *limit)
{
    if (text.size <= 16 && limit - text.data >= 16) {
        memcpy(out, text.data, 16);
    } else {
        copy_field(out, text.data, text.size);
    }
    return out + text.size;
}

static void encode_ordered_text(mr_bytes *rows, size_t count, mr_column column, bool descending)
{
    bool escapes = needs_escapes(&column, count);
    const char *limit = (const char *)column.data + column.offsets[count];
    for (size_t i = 0; i < count; i++) {
        if (mr_is_null(&column, i)) {
            put_null(&rows[i]);
            continue;
        }
        char *start = end_of(rows[i]);
        mr_bytes text = mr_bytes_at(&column, i);
        *start = MARK_VALUE;
        char *end = escapes ? escape(start + 1, text) : put_text(start + 1, text, limit);
        *end++ = 0;
        rows[i].size += (size_t)(end - start);
        if (descending) {
            invert_bytes(start + 1, end);
        }
    }
}

static void encode_text(mr_bytes *rows, size_t count, mr_column column)
{
    const char *limit = (const char *)column.data + column.offsets[count];
    for (size_t i = 0; i < count; i++) {
        char *start = end_of(rows[i]);
        mr_bytes text = mr_bytes_at(&column, i);
        char *end = mr_is_null(&column, i)
                        ? varint_write(start, 0)
                        : put_text(varint_write(start, text.size + 1), text, limit);
        rows[i].size += (size_t)(end - start);
    }
}

static void encode_column(mr_bytes *rows, size_t count, const mr_field *field, mr_column column,
                          bool ordered)
{
    int64_t flip = ordered && field->descending ? -1 : 0;
    size_t width = field_width(field);
    if (field_is_variable(field) && ordered) {
        encode_ordered_text(rows, count, column, field->descending);
    } else if (field_is_variable(field)) {
        encode_text(rows, count, column);
    } else if (field_is_integer(field) && width == sizeof(int64_t)) {
        encode_integers(rows, count, column, MR_INT64, flip);
    } else if (field_is_integer(field)) {
        encode_integers(rows, count, column, field->type, flip);
    } else if (width == sizeof(double)) {
        encode_fixed(rows, count, field, column, sizeof(double), ordered);
    } else {
        encode_fixed(rows, count, field, column, width, ordered);
    }
}

static bool lay_out_slots(encoded_fields *encoded, mr_schema part, const mr_column *columns,
                          size_t count, bool ordered, failure *why)
{
    mr_bytes *rows = encoded->rows;
    size_t fixed = 16; /* for the last column's wide copy */
    size_t total = 0;
    memset(rows, 0, count * sizeof *rows);
    for (size_t i = 0; i < part.count; i++) {
        fixed += max_u64(1 + field_width(&part.fields[i]), NUMBER_MOST_SIZE);
        if (field_is_variable(&part.fields[i])) {
            unsigned shift = ordered; /* each byte may need an escape */
            for (size_t row = 0; row < count; row++) {
                rows[row].size += mr_bytes_at(&columns[i], row).size << shift;
            }
            total += total_size(&columns[i], count) << shift;
        }
    }
    char *slot = buffer_reserve(&encoded->memory, total + count * fixed + WIDE_COPY);
    if (slot == NULL) {
        return fail_memory(why);
    }
    for (size_t row = 0; row < count; row++) {
        size_t size = fixed + rows[row].size;
        rows[row] = mr_bytes_of(slot, 0);
        slot += size;
    }
    return true;
}

static bool encode(encoded_fields *encoded, mr_schema part, const mr_column *columns, size_t count,
                   bool plain, failure *why)
{
    bool ordered = part.key_count > 0;
    if (count == 0) {
        return true;
    }
    mr_bytes *rows = array_grow(encoded->rows, &encoded->capacity, count, sizeof *rows, why);
    if (rows == NULL) {
        return false;
    }
    encoded->rows = rows;
    encoded->is_padded = !plain;
    for (size_t i = 0; i < part.count; i++) {
        if (!column_check_nulls(&part.fields[i], &columns[i], count, why)) {
            return false;
        }
    }
    if (plain) {
        for (size_t row = 0; row < count; row++) {
            rows[row] = part.count > 0 ? mr_value_at(part.fields, columns, row) : mr_no_value();
        }
        return true;
    }
    if (!lay_out_slots(encoded, part, columns, count, ordered, why)) {
        return false;
    }
    for (size_t i = 0; i < part.count; i++) {
        encode_column(rows, count, &part.fields[i], columns[i], ordered);
    }
    return true;
}

bool row_encode_keys(encoded_fields *keys, const mr_schema *schema, const mr_column *columns,
                     size_t rows, failure *why)
{
    mr_schema part = {schema->fields, schema->key_count, schema->key_count};
    return encode(keys, part, columns, rows, key_is_plain(schema), why);
}

bool row_encode_ordered_keys(encoded_fields *keys, const mr_batch *batch, failure *why)
{
    mr_schema part = {batch->schema->fields, batch->schema->key_count, batch->schema->key_count};
    return encode(keys, part, batch->columns, batch->rows, false, why);
}

bool row_encode_values(encoded_fields *values, const mr_schema *schema, const mr_column *columns,
                       size_t rows, failure *why)
{
    mr_schema part = {schema->fields + schema->key_count, schema->count - schema->key_count, 0};
    return encode(values, part, columns + schema->key_count, rows, part.count <= 1, why);
}
