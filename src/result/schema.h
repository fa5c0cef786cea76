/* What describes a result, apart from its rows. */
#ifndef RESULT_SCHEMA_H
#define RESULT_SCHEMA_H

#include <jansson.h>

#include <millrace/types.h>

typedef enum result_order {
    ORDER_BYTES,
    ORDER_NUMERIC,
    ORDER_INPUT,
    ORDER_CUSTOM
} result_order;

typedef struct result_schema {
    mr_type key;
    mr_type value;
    result_order order;
} result_schema;

/* Borrowed. Part files get the counters known when they are closed; the whole gets the totals. */
typedef struct provenance {
    const char *job;
    json_t *options;  /* an object of name to value */
    json_t *inputs;   /* an array of the inputs as typed */
    json_t *counters; /* an object of name to sum */
} provenance;

/* A number that orders as a key of type MR_INT64 or MR_DOUBLE does in ORDER_NUMERIC. Doubles take
 * IEEE 754's total order, so that NaNs and -0 have a place too. */
static inline uint64_t numeric_rank(mr_type type, mr_bytes key)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = (uint64_t)mr_as_int(key);
    return type == MR_DOUBLE && (bits & sign) != 0 ? ~bits : bits ^ sign;
}

#endif
