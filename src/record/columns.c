#include "record/columns.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/batch.h"

/* Indexed by the negated type. */
static const char *const plain_types[] = {"bytes", "int64", "double", "none",
                                          "text",  "bool",  "date",   "timestamp"};
static const char fixed_prefix[] = "fixed:";
static const char utc_timestamp[] = "timestamptz";

bool schema_equal(const mr_schema *a, const mr_schema *b)
{
    bool equal = a->count == b->count && a->key_count == b->key_count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const mr_field *x = &a->fields[i];
        const mr_field *y = &b->fields[i];
        equal = field_same_type(x, y) && strcmp(x->name, y->name) == 0 &&
                x->nullable == y->nullable && x->descending == y->descending;
    }
    return equal;
}

size_t schema_find(const mr_schema *schema, const char *name)
{
    size_t index = 0;
    while (index < schema->count && strcmp(schema->fields[index].name, name) != 0) {
        index++;
    }
    return index;
}

void schema_encode(const mr_schema *schema, buffer *out)
{
    buffer_put_u64(out, schema->key_count);
    buffer_put_u64(out, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        const mr_field *field = &schema->fields[i];
        buffer_put_string(out, field->name);
        buffer_put_string(out, field_type_show(field).text);
        buffer_put_u64(out, field->nullable);
        buffer_put_u64(out, field->descending);
    }
}

type_name field_type_show(const mr_field *field)
{
    type_name name = {""};
    mr_type type = field->type;
    if (type > 0) {
        snprintf(name.text, sizeof name.text, "%s%d", fixed_prefix, (int)type);
    } else if (type >= MR_TIMESTAMP && field->length > 0) {
        snprintf(name.text, sizeof name.text, "%s[%" PRIu32 "]", plain_types[-type], field->length);
    } else if (type >= MR_TIMESTAMP) {
        snprintf(name.text, sizeof name.text, "%s",
                 type == MR_TIMESTAMP && field->utc ? utc_timestamp : plain_types[-type]);
    }
    return name;
}

/* A number from 1 to INT32_MAX and then `ending`; else 0. */
static uint32_t parse_size(const char *text, const char *ending)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long long size = strtoull(text, NULL, 10);
    return digits > 0 && size <= INT32_MAX && strcmp(text + digits, ending) == 0 ? (uint32_t)size
                                                                                 : 0;
}

bool field_type_parse(const char *name, mr_field *field)
{
    field->length = 0;
    field->utc = strcmp(name, utc_timestamp) == 0;
    if (field->utc) {
        field->type = MR_TIMESTAMP;
        return true;
    }
    if (strncmp(name, fixed_prefix, sizeof fixed_prefix - 1) == 0) {
        field->type = MR_FIXED(parse_size(name + sizeof fixed_prefix - 1, ""));
        return field->type > 0;
    }
    size_t size = strcspn(name, "[");
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (mr_equal(mr_bytes_of(name, size), mr_string(plain_types[i]))) {
            field->type = -(mr_type)i;
            field->length = name[size] != '\0' ? parse_size(name + size + 1, "]") : 0;
            bool is_number = field->type == MR_INT64 || field->type == MR_DOUBLE;
            return field->type != MR_NONE &&
                   (name[size] == '\0' || (is_number && field->length > 0));
        }
    }
    return false;
}
