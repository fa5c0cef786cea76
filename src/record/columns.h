/* Comparing, sending and describing the columns of a table. */
#ifndef RECORD_COLUMNS_H
#define RECORD_COLUMNS_H

#include <millrace/batch.h>

#include "base/buffer.h"

/* Whether two columns hold the same kind of value, whatever their names and nulls. */
static inline bool field_same_type(const mr_field *a, const mr_field *b)
{
    return a->type == b->type && a->length == b->length && a->utc == b->utc;
}

/* In everything: names, types, nulls and key. */
bool schema_equal(const mr_schema *a, const mr_schema *b);

/* The index of a column, or the number of columns if there is none of that name. */
size_t schema_find(const mr_schema *schema, const char *name);

void schema_encode(const mr_schema *schema, buffer *out);

typedef struct type_name {
    char text[24];
} type_name;

/* Such as "int64", "text", "timestamptz", "double[3]" or "fixed:10". */
type_name field_type_show(const mr_field *field);

/* Sets `type`, `length` and `utc`. */
bool field_type_parse(const char *name, mr_field *field);

#endif
