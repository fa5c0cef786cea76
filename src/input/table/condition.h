/* The text of one --where: COLUMN OP VALUE. */
#ifndef INPUT_TABLE_CONDITION_H
#define INPUT_TABLE_CONDITION_H

#include "base/failure.h"

/* A comparison is the set of outcomes that it accepts. */
typedef enum comparison {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    MATCHES = 8,
    DOES_NOT_MATCH = 16,
    IS_NULL = 32,
    IS_NOT_NULL = 64
} comparison;

typedef struct row_condition {
    const char *text; /* as it was typed */
    char *column;     /* for free, which also frees the value */
    const char *value;
    unsigned accepts;
    bool is_quoted;  /* the value */
    bool is_applied; /* to some table */
} row_condition;

/* Borrows the text. Free the column after a failure too. */
bool condition_parse(const char *text, row_condition *parsed, failure *why);

/* Begins the message with the option. */
bool condition_refuse(const row_condition *which, failure *why, const char *format, ...)
    MR_PRINTF(3, 4);

#endif
