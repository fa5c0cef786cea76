#include "result/row_text.h"

#include "base/copy.h"
#include "record/number_text.h"

/* `out` has room for the field's size plus NUMBER_TEXT_SIZE. */
static inline char *write_field(char *out, mr_type type, mr_bytes field)
{
    if (type_is_number(type)) {
        return number_write(out, type, field);
    }
    copy_field(out, field.data, field.size);
    return out + field.size;
}

void field_append_text(buffer *out, mr_type type, mr_bytes field)
{
    char *place = buffer_reserve(out, field.size + NUMBER_TEXT_SIZE);
    if (place != NULL) {
        out->size += (size_t)(write_field(place, type, field) - place);
    }
}

void row_append_text(buffer *out, const result_schema *schema, const record *row)
{
    char *place = buffer_reserve(out, row->key.size + row->value.size + 2 * NUMBER_TEXT_SIZE + 2);
    if (place == NULL) {
        return;
    }
    bool is_line = !schema_is_raw(schema);
    char *end = write_field(place, schema->key, row->key);
    if (row->value.data != NULL && schema->value != MR_NONE) {
        *end = '\t';
        end = write_field(end + is_line, schema->value, row->value);
    }
    *end = '\n';
    out->size += (size_t)(end + is_line - place);
}
