/* What each column of a table has shown, from which its type follows: the kinds of value in text
 * files, and the types that other files declare. */
#ifndef INPUT_PARSER_TABLE_EVIDENCE_H
#define INPUT_PARSER_TABLE_EVIDENCE_H

#include <millrace/batch.h>

#include "input/parser/name_index.h"
#include "input/parser/table_window.h"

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

/* Where a value is. */
typedef struct witness {
    const char *path; /* NULL if there is no such value */
    uint64_t offset;
    uint64_t line; /* 0 if the source can seek; table_source_line then finds it */
    char value[EXCERPT_SIZE];
} witness;

typedef struct declaration {
    const char *path; /* NULL if there is none */
    mr_field field;   /* without a name */
} declaration;

typedef struct column_evidence {
    const char *name;
    bool has_exact_case;          /* a JSON member, which another spelling does not match */
    declaration declared;         /* the type that holds all declared ones */
    declaration conflict;         /* the first that it cannot hold */
    witness first[VALUE_MISSING]; /* of each kind */
} column_evidence;

/* Starts zeroed. Owns its strings. */
typedef struct table_evidence {
    column_evidence *columns;
    size_t count;
    size_t capacity;
    name_index names;
    name_index paths;
    bool is_partial; /* a scan may find more columns */
} table_evidence;

void table_evidence_free(table_evidence *evidence);

/* Keeps the names and the declared types. */
void table_evidence_forget_values(table_evidence *evidence);

const column_evidence *table_evidence_find(const table_evidence *evidence, const char *name);

/* The number of the column, old or new; or NAME_ABSENT. */
size_t table_evidence_add(table_evidence *evidence, mr_bytes name, failure *why);

static inline bool column_has_seen(const column_evidence *column, value_kind kind)
{
    return kind == VALUE_MISSING || column->first[kind].path != NULL;
}

/* Keeps the value if it is the column's first of its kind. */
bool table_evidence_note(table_evidence *evidence, size_t column, value_kind kind,
                         table_window *window, uint64_t offset, mr_bytes value, failure *why);

/* Adds a column whose type the file declares. MR_NONE stands for a type that cannot be read. */
bool table_evidence_declare(table_evidence *evidence, const mr_field *field, const char *path,
                            failure *why);

/* Whether each value of type `from` is also one of type `to`. An integer may be rounded. */
bool field_widens_to(const mr_field *from, const mr_field *to);

void table_evidence_encode(const table_evidence *evidence, buffer *out);

/* Decodes the evidence of later input and adds it. A column joins one whose name differs only in
 * letter case, unless the later input has both. */
bool table_evidence_merge(table_evidence *evidence, cursor *later, failure *why);
bool table_evidence_join(table_evidence *evidence, const table_evidence *later, failure *why);

/* The declared type, or else MR_INT64, MR_DOUBLE, MR_BOOL or MR_TEXT. With no values it is text. */
mr_type column_type(const column_evidence *column);

/* The value that made the column text or double; NULL if none did. */
const witness *column_witness(const column_evidence *column);

/* Whether it is one of "all columns". A member that only holds objects is not: its members are. */
bool column_is_listed(const column_evidence *column);

/* The start of a value as one line of UTF-8, for a message. Returns `out`. */
const char *value_excerpt(mr_bytes value, char out[EXCERPT_SIZE]);

#endif
