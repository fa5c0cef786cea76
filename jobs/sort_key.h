/* The keys of sort -k: reading their description, and turning a line into bytes that memcmp orders
 * as GNU sort orders the lines in the C locale. */
#ifndef JOBS_SORT_KEY_H
#define JOBS_SORT_KEY_H

#include <millrace/types.h>

enum {
    SORT_AT_BLANKS = -1 /* in place of a separator: a field is blanks, then other bytes */
};

typedef struct sort_place {
    size_t field;     /* from 1. At a key's end, 0 is the end of the line. */
    size_t character; /* from 1. At a key's end, 0 is the end of the field. */
    bool skip_blanks;
} sort_place;

typedef struct sort_key {
    sort_place start;
    sort_place end;
    bool numeric;
    bool reverse;
    bool fold_case;
} sort_key;

/* Reads F[.C][OPTS][,F[.C][OPTS]]. A key without letters takes those of `usual`. Anything else
 * refuses the job. */
bool sort_key_parse(mr_job *job, const char *text, const sort_key *usual, sort_key *key);

mr_bytes sort_key_find(const sort_key *key, int separator, mr_bytes line);

/* The most bytes that sort_key_encode writes for `size` bytes. */
static inline size_t sort_key_room(size_t size)
{
    return 2 * size + 8;
}

/* Writes what sort_key_find found, and returns the end. No encoding is a prefix of another, so that
 * more keys can follow, unless this one is the `last`. */
char *sort_key_encode(const sort_key *key, mr_bytes found, bool last, char *out);

/* Turns the order of keys around. */
void sort_key_invert(char *start, const char *end);

#endif
