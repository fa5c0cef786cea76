/* The keys of sort -k: reading their description, and turning a line into bytes that memcmp orders
 * as GNU sort orders the lines in the C locale. */
#ifndef JOBS_SORT_KEY_H
#define JOBS_SORT_KEY_H

#include <millrace/types.h>

enum {
    SORT_AT_BLANKS = -1 /* in place of a separator: a field is blanks, then other bytes */
};

/* Orderings, by the letters of their options. */
enum {
    SORT_TEXT = 0,
    SORT_NUMERIC = 'n',
    SORT_GENERAL_NUMERIC = 'g',
    SORT_HUMAN_NUMERIC = 'h',
    SORT_VERSION = 'V'
};

typedef struct sort_place {
    size_t field;     /* from 1. At a key's end, 0 is the end of the line. */
    size_t character; /* from 1. At a key's end, 0 is the end of the field. */
    bool skip_blanks;
} sort_place;

typedef struct sort_key {
    sort_place start;
    sort_place end;
    char ordering;
    char conflict; /* a second ordering that was asked for, or 0 */
    bool reverse;
    bool fold_case;
} sort_key;

/* Ignores a letter that names no ordering. */
void sort_key_add_ordering(sort_key *key, char letter);

/* Refuses the job if the key has two orderings. */
bool sort_key_check(mr_job *job, const sort_key *key);

/* Reads F[.C][OPTS][,F[.C][OPTS]]. A key without letters takes those of `usual`. Anything else
 * refuses the job. */
bool sort_key_parse(mr_job *job, const char *text, const sort_key *usual, sort_key *key);

mr_bytes sort_key_find(const sort_key *key, int separator, mr_bytes line);

/* The most bytes that sort_key_encode writes for `size` bytes. */
static inline size_t sort_key_room(const sort_key *key, size_t size)
{
    return (key->ordering == SORT_VERSION ? 4 : 2) * size + 24;
}

/* Writes what sort_key_find found, and returns the end. No encoding is a prefix of another, so that
 * more keys can follow, unless this one is the `last`. */
char *sort_key_encode(const sort_key *key, mr_bytes found, bool last, char *out);

/* Turns the order of keys around. */
void sort_key_invert(char *start, const char *end);

#endif
