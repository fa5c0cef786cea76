/* What kinds of value each column of a text table has shown, from which its type follows. */
#ifndef PARSER_TABLE_EVIDENCE_H
#define PARSER_TABLE_EVIDENCE_H

#include "base/buffer.h"
#include "parser/name_index.h"

enum {
    TABLE_MOST_COLUMNS = 100000,
    EXCERPT_SIZE = 48
};

typedef enum value_kind {
    VALUE_TEXT,
    VALUE_OBJECT, /* of JSON, with members */
    VALUE_BOOL,
    VALUE_AMBIGUOUS, /* a number such as 1,234, in a file whose decimal mark is unknown */
    VALUE_DOUBLE,
    VALUE_INTEGER,
    VALUE_MISSING /* fits any type, and is no evidence */
} value_kind;

/* Where a value is. table_source_line turns the offset into a line. */
typedef struct witness {
    const char *path; /* NULL if there is no such value */
    uint64_t offset;
    char value[EXCERPT_SIZE];
} witness;

typedef struct column_evidence {
    const char *name;
    witness first[VALUE_MISSING]; /* of each kind */
} column_evidence;

/* Starts zeroed. Owns its strings. */
typedef struct table_evidence {
    column_evidence *columns;
    size_t count;
    size_t capacity;
    name_index names;
    name_index paths;
} table_evidence;

void table_evidence_free(table_evidence *evidence);

const column_evidence *table_evidence_find(const table_evidence *evidence, const char *name);

/* The number of the column, old or new; or NAME_ABSENT. */
size_t table_evidence_add(table_evidence *evidence, mr_bytes name, failure *why);

static inline bool column_has_seen(const column_evidence *column, value_kind kind)
{
    return kind == VALUE_MISSING || column->first[kind].path != NULL;
}

/* Keeps the value if it is the column's first of its kind. */
bool table_evidence_note(table_evidence *evidence, size_t column, value_kind kind, const char *path,
                         uint64_t offset, mr_bytes value, failure *why);

void table_evidence_encode(const table_evidence *evidence, buffer *out);

/* Decodes the evidence of later input and adds it. Merging is associative. */
bool table_evidence_merge(table_evidence *evidence, cursor *later, failure *why);

/* MR_INT64, MR_DOUBLE, MR_BOOL or MR_TEXT. A column with no values is text. */
mr_type column_type(const column_evidence *column);

/* The value that made the column text or double; NULL if none did. */
const witness *column_witness(const column_evidence *column);

/* Whether it is one of "all columns". A member that only holds objects is not: its members are. */
bool column_is_listed(const column_evidence *column);

/* The start of a value as one line of UTF-8, for a message. Returns `out`. */
const char *value_excerpt(mr_bytes value, char out[EXCERPT_SIZE]);

#endif
