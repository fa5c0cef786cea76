/* The types and order of a result's rows, and where they came from. */
#ifndef RECORD_SCHEMA_H
#define RECORD_SCHEMA_H

#include <jansson.h>

#include "record/columns.h"

typedef enum result_order {
    ORDER_BYTES,
    ORDER_NUMERIC,
    ORDER_INPUT,
    ORDER_CUSTOM
} result_order;

typedef struct result_schema {
    mr_type key; /* of the rows as records: see record/row_codec.h */
    mr_type value;
    result_order order;
    mr_schema table; /* its fields are borrowed; pairs have none here */
    bool is_array;   /* the rows are the cells of an array result */
} result_schema;

/* In the order of its key or, if it has none, in input order. */
result_schema schema_of_table(const mr_schema *table);

static inline bool schema_is_table(const result_schema *schema)
{
    return schema->table.count > 0;
}

/* The columns of any result. Pairs have `keys` and, unless its type is MR_NONE, `values`, whose
 * fields are put in `pair`. Such a row's record is the pair itself. */
mr_schema schema_columns(const result_schema *schema, mr_field pair[2]);

/* Borrowed. Part files get the counters known when they are closed; the whole gets the totals. */
typedef struct provenance {
    const char *job;
    json_t *options;  /* an object of name to value */
    json_t *inputs;   /* an array of the inputs as typed */
    json_t *counters; /* an object of name to sum */
} provenance;

/* As manifests spell them. The list ends with NULL. */
extern const char *const order_names[];

/* "bytes", "int64", "double", "none" or "fixed:SIZE". */
type_name type_show(mr_type type);
bool type_parse(const char *name, mr_type *type);

static inline bool type_is_number(mr_type type)
{
    return type == MR_INT64 || type == MR_DOUBLE;
}

/* The size of every field of this type; 0 for MR_BYTES and MR_NONE. */
static inline size_t type_width(mr_type type)
{
    if (type_is_number(type)) {
        return sizeof(int64_t);
    }
    return type > 0 ? (size_t)type : 0;
}

/* Whether rows are fixed records, which print as their bytes alone. */
static inline bool schema_is_raw(const result_schema *schema)
{
    return !schema_is_table(schema) && schema->key > 0 &&
           (schema->value > 0 || schema->value == MR_NONE);
}

static inline bool schema_is_sorted(const result_schema *schema)
{
    return schema->order == ORDER_BYTES || schema->order == ORDER_NUMERIC;
}

/* A number that orders as a key of type MR_INT64 or MR_DOUBLE does in ORDER_NUMERIC. Doubles take
 * IEEE 754's total order, so that NaNs and -0 have a place too. */
static inline uint64_t numeric_rank(mr_type type, mr_bytes key)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = (uint64_t)mr_as_int(key);
    return type == MR_DOUBLE && (bits & sign) != 0 ? ~bits : bits ^ sign;
}

/* Compares keys as ORDER_NUMERIC does if that is the schema's order, and else as bytes. */
static inline int schema_compare(const result_schema *schema, mr_bytes a, mr_bytes b)
{
    if (schema->order != ORDER_NUMERIC || !type_is_number(schema->key)) {
        return mr_compare(a, b);
    }
    uint64_t first = numeric_rank(schema->key, a);
    uint64_t second = numeric_rank(schema->key, b);
    return (int)(first > second) - (int)(first < second);
}

#endif
