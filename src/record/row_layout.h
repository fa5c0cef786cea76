/* What the encoder and the decoder of rows agree on. */
#ifndef RECORD_ROW_LAYOUT_H
#define RECORD_ROW_LAYOUT_H

#include "record/row_codec.h"

enum {
    MARK_VALUE = 0x01,
    MARK_NULL = 0xff,
    MARK_ZERO = 0x80, /* an integer of n bytes has this plus n, or if negative, minus n + 1 */
    TEXT_ESCAPE = 0x01,
    NUMBER_MOST_SIZE = 9
};

#define SIGN_BIT (UINT64_C(1) << 63)

static inline bool key_is_plain(const mr_schema *schema)
{
    const mr_field *field = schema->fields;
    return schema->key_count == 1 && !field->nullable && !field->descending && field->length == 0 &&
           (field_is_variable(field) || field->type > 0 || field->type == MR_INT64 ||
            field->type == MR_DOUBLE);
}

static inline bool value_is_plain(const mr_schema *schema)
{
    return schema->count == schema->key_count + 1;
}

static inline bool field_is_integer(const mr_field *field)
{
    return field->length == 0 && (field->type == MR_INT64 || field->type == MR_TIMESTAMP ||
                                  field->type == MR_DATE || field->type == MR_BOOL);
}

/* How many bytes follow an integer's mark. */
static inline unsigned integer_size(unsigned mark)
{
    return mark >= MARK_ZERO ? mark - MARK_ZERO : MARK_ZERO - 1 - mark;
}

static inline void invert_bytes(char *start, const char *end)
{
    for (; start < end; start++) {
        *start = (char)~*start;
    }
}

#endif
