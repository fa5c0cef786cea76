/* Records may come from a damaged file or a job's own mr_emit, so no size in them is trusted. */
#include "record/row_layout.h"

#include <stdlib.h>

#include "base/array.h"

/* What is still to decode of a key or value, as offsets in the copies. */
typedef struct unread {
    size_t at;
    size_t end;
} unread;

#define NO_VALUE SIZE_MAX

struct row_decoder {
    mr_builder *builder;
    buffer copies;
    buffer text; /* one column of a wide row, until its size is known */
    size_t count;
    bool is_malformed;
    unread keys[BATCH_MOST_ROWS];
    unread values[BATCH_MOST_ROWS];
};

row_decoder *row_decoder_new(const mr_schema *schema, failure *why)
{
    row_decoder *decoder = array_new(1, sizeof *decoder, why);
    if (decoder != NULL && (decoder->builder = mr_builder_new(schema)) == NULL) {
        free(decoder);
        failure_set_memory(why);
        return NULL;
    }
    return decoder;
}

void row_decoder_free(row_decoder *decoder)
{
    if (decoder != NULL) {
        mr_builder_free(decoder->builder);
        buffer_free(&decoder->copies);
        buffer_free(&decoder->text);
        free(decoder);
    }
}

bool row_decoder_add(row_decoder *decoder, mr_bytes key, mr_bytes value)
{
    buffer *copies = &decoder->copies;
    size_t needed = key.size + value.size + WIDE_COPY;
    if (needed > copies->capacity - copies->size && buffer_reserve(copies, needed) == NULL) {
        return false;
    }
    size_t start = copies->size;
    size_t middle = start + key.size;
    size_t end = copies->size = middle + value.size;
    decoder->keys[decoder->count] = (unread){start, middle};
    decoder->values[decoder->count++] = (unread){middle, value.data != NULL ? end : NO_VALUE};
    char *to = copies->data + start;
    copy_field(to, key.data, key.size);
    if (value.data != NULL) {
        copy_field(to + key.size, value.data, value.size);
    }
    return decoder->count < BATCH_MOST_ROWS && end < BATCH_MOST_BYTES;
}

/* Each loop over a column stops at a row that has ended, so it reads no further than the padding.
 */
static ALWAYS_INLINE bool decode_integers(row_decoder *decoder, size_t column, unread *rows,
                                          size_t width, uint64_t flip)
{
    const char *copies = decoder->copies.data;
    size_t count = decoder->count;
    char *to = builder_extend(decoder->builder, column, count);
    for (size_t i = 0; to != NULL && i < count; i++) {
        if (rows[i].at >= rows[i].end) {
            return false;
        }
        const char *in = copies + rows[i].at;
        unsigned mark = (uint8_t)in[0];
        unsigned size = integer_size(mark);
        uint64_t number = 0;
        if (mark == MARK_NULL) {
            builder_set_null(decoder->builder, column, i);
            size = 0;
        } else if (size - 1 >= sizeof number) {
            return false;
        } else {
            uint64_t sign = mark < MARK_ZERO ? UINT64_MAX : 0;
            number = (__builtin_bswap64(load_u64(in + 1)) ^ sign) >> (64 - 8 * size) ^ sign ^ flip;
        }
        rows[i].at += 1 + size;
        memcpy(to + i * width, &number, width);
    }
    return true;
}

static ALWAYS_INLINE bool decode_fixed(row_decoder *decoder, size_t column, unread *rows,
                                       size_t width, bool ordered)
{
    const mr_field *field = &decoder->builder->batch.schema->fields[column];
    const char *copies = decoder->copies.data;
    size_t count = decoder->count;
    char *to = builder_extend(decoder->builder, column, count);
    for (size_t i = 0; to != NULL && i < count; i++, to += width) {
        if (rows[i].at >= rows[i].end) {
            return false;
        }
        const char *in = copies + rows[i].at++;
        if ((uint8_t)*in == MARK_NULL) {
            builder_set_null(decoder->builder, column, i);
            memset(to, 0, width);
            continue;
        }
        if ((rows[i].at += width) > rows[i].end) {
            return false;
        }
        memcpy(to, in + 1, width);
        if (ordered && field->descending) {
            invert_bytes(to, to + width);
        }
        for (size_t at = 0; ordered && field->type < 0 && at < width; at += sizeof(uint64_t)) {
            uint64_t rank = __builtin_bswap64(load_u64(to + at));
            uint64_t bits = field->type == MR_DOUBLE && rank < SIGN_BIT ? ~rank : rank ^ SIGN_BIT;
            memcpy(to + at, &bits, sizeof bits);
        }
    }
    return true;
}

/* The high bit of the first byte that is 0 or TEXT_ESCAPE is the lowest bit set. */
static inline uint64_t mark_special_bytes(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    return (word - 2 * ones) & ~word & 0x80 * ones;
}

/* Returns the end of what it read, or NULL. */
static inline const char *unescape(const char *in, const char *end, uint64_t flip, char **out)
{
    while (in < end) {
        uint64_t word = load_u64(in) ^ flip;
        uint64_t special = mark_special_bytes(word);
        size_t plain = special != 0 ? (size_t)__builtin_ctzll(special) / 8 : sizeof word;
        memcpy(*out, &word, sizeof word);
        *out += plain;
        in += plain;
        if (special != 0 && (uint8_t)(word >> 8 * plain) == 0) {
            return in < end ? in + 1 : NULL;
        }
        if (special != 0) {
            *(*out)++ = (char)(((uint8_t)in[1] ^ flip) - 1);
            in += 2;
        }
    }
    return NULL;
}

/* Returns the end of what it read, or NULL. */
static inline const char *copy_sized(const char *in, const char *end, char **out)
{
    uint64_t size = (uint8_t)*in;
    in = size < 0x80 ? in + 1 : varint_read(in, end, &size);
    if (in == NULL || --size > (size_t)(end - in)) {
        return NULL;
    }
    if (size <= WIDE_COPY) {
        memcpy(*out, in, WIDE_COPY);
    } else {
        memcpy(*out, in, size);
    }
    *out += size;
    return in + size;
}

static ALWAYS_INLINE bool decode_text(row_decoder *decoder, size_t column, unread *rows,
                                      text_room room, bool ordered, uint64_t flip)
{
    const char *copies = decoder->copies.data;
    size_t count = decoder->count;
    char *out = room.data;
    for (size_t i = 0; room.data != NULL && i < count; i++) {
        const char *in = copies + rows[i].at;
        const char *end = copies + rows[i].end;
        if (in >= end) {
            return false;
        }
        if ((uint8_t)*in == (ordered ? MARK_NULL : 0)) {
            builder_set_null(decoder->builder, column, i);
            in++;
        } else if ((in = ordered ? unescape(in + 1, end, flip, &out) : copy_sized(in, end, &out)) ==
                   NULL) {
            return false;
        }
        rows[i].at = (size_t)(in - copies);
        room.ends[i] = (int32_t)(out - room.data);
    }
    return true;
}

/* A column's size is not known beforehand, and many columns cannot each have room for all text. */
static bool decode_text_column(row_decoder *decoder, size_t column, unread *rows, bool ordered,
                               uint64_t flip)
{
    enum {
        MOST_ROOM = 4 << 20
    };
    mr_builder *builder = decoder->builder;
    size_t count = decoder->count;
    size_t most = decoder->copies.size;
    int32_t ends[BATCH_MOST_ROWS] = {0};
    bool is_direct = builder->batch.schema->count * most <= MOST_ROOM;
    text_room room = is_direct
                         ? builder_extend_text(builder, column, count, most)
                         : (text_room){buffer_reserve(&decoder->text, most + WIDE_COPY), ends};
    builder->failed |= room.data == NULL;
    bool ok = ordered ? decode_text(decoder, column, rows, room, true, flip)
                      : decode_text(decoder, column, rows, room, false, 0);
    if (ok && !is_direct && room.data != NULL && count > 0) {
        text_room exact = builder_extend_text(builder, column, count, (size_t)ends[count - 1]);
        if (exact.data != NULL) {
            memcpy(exact.data, room.data, (size_t)ends[count - 1]);
            memcpy(exact.ends, ends, count * sizeof *ends);
        }
    }
    return ok;
}

static bool decode_column(row_decoder *decoder, size_t column, unread *rows, bool ordered)
{
    const mr_field *field = &decoder->builder->batch.schema->fields[column];
    uint64_t flip = ordered && field->descending ? UINT64_MAX : 0;
    size_t width = field_width(field);
    if (field_is_variable(field)) {
        return decode_text_column(decoder, column, rows, ordered, flip);
    }
    if (field_is_integer(field)) {
        return width == sizeof(int64_t)
                   ? decode_integers(decoder, column, rows, sizeof(int64_t), flip)
                   : decode_integers(decoder, column, rows, width, flip);
    }
    return width == sizeof(double) ? decode_fixed(decoder, column, rows, sizeof(double), ordered)
                                   : decode_fixed(decoder, column, rows, width, ordered);
}

static bool decode_plain(row_decoder *decoder, size_t column, const unread *rows)
{
    size_t width = field_width(&decoder->builder->batch.schema->fields[column]);
    for (size_t i = 0; i < decoder->count; i++) {
        mr_bytes value = rows[i].end != NO_VALUE ? mr_bytes_of(decoder->copies.data + rows[i].at,
                                                               rows[i].end - rows[i].at)
                                                 : mr_no_value();
        if (width > 0 && value.data != NULL && value.size != width) {
            return false;
        }
        mr_builder_add(decoder->builder, column, value);
    }
    return true;
}

static bool decode_columns(row_decoder *decoder, size_t first, size_t end, unread *rows)
{
    bool ok = true;
    for (size_t i = 0; i < decoder->count; i++) {
        rows[i].end = rows[i].end != NO_VALUE ? rows[i].end : rows[i].at;
    }
    for (size_t column = first; ok && column < end; column++) {
        ok = decode_column(decoder, column, rows, rows == decoder->keys);
    }
    for (size_t i = 0; i < decoder->count; i++) {
        ok &= rows[i].at == rows[i].end || decoder->builder->failed;
    }
    return ok;
}

const mr_batch *row_decoder_take(row_decoder *decoder, failure *why)
{
    const mr_schema *schema = decoder->builder->batch.schema;
    size_t keys = schema->key_count;
    if (decoder->count > 0) {
        memset(decoder->copies.data + decoder->copies.size, 0, WIDE_COPY);
        decoder->is_malformed =
            decoder->is_malformed ||
            !(key_is_plain(schema) ? decode_plain(decoder, 0, decoder->keys)
                                   : decode_columns(decoder, 0, keys, decoder->keys)) ||
            !(value_is_plain(schema)
                  ? decode_plain(decoder, keys, decoder->values)
                  : decode_columns(decoder, keys, schema->count, decoder->values));
    }
    decoder->count = decoder->copies.size = 0;
    if (decoder->is_malformed) {
        fail(why, "a record does not hold the columns of its schema");
        return NULL;
    }
    const mr_batch *batch = mr_builder_take(decoder->builder);
    if (batch == NULL || decoder->copies.failed) {
        failure_set_memory(why);
        return NULL;
    }
    return batch;
}

mr_bytes row_key_prefix(const mr_schema *schema, mr_bytes key, size_t count)
{
    size_t size = 0;
    if (count == schema->key_count) {
        return key;
    }
    for (const mr_field *field = schema->fields; field < schema->fields + count && size < key.size;
         field++) {
        unsigned mark = (uint8_t)key.data[size++];
        if (mark == MARK_NULL) {
            continue;
        }
        if (field_is_variable(field)) {
            const char *end =
                memchr(key.data + size, field->descending ? 0xff : 0, key.size - size);
            size = end != NULL ? (size_t)(end - key.data) + 1 : key.size;
        } else {
            size += field_is_integer(field) ? integer_size(mark) : field_width(field);
        }
    }
    return mr_bytes_of(key.data, min_u64(size, key.size));
}
