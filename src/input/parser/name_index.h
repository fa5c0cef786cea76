/* Numbers distinct names in the order of their arrival. */
#ifndef INPUT_PARSER_NAME_INDEX_H
#define INPUT_PARSER_NAME_INDEX_H

#include "base/failure.h"

#define NAME_ABSENT SIZE_MAX

/* Starts zeroed. */
typedef struct name_index {
    mr_bytes *names; /* copies, each followed by a NUL */
    size_t count;
    size_t capacity;
    uint32_t *slots; /* a name's number plus one, or 0 */
    size_t slot_count;
} name_index;

size_t name_index_find(const name_index *index, mr_bytes name);

/* The name itself, or else the only one that differs from it just in the case of ASCII letters. */
size_t name_index_match(const name_index *index, mr_bytes name);

/* The number of the name, old or new; NAME_ABSENT without memory. */
size_t name_index_add(name_index *index, mr_bytes name, failure *why);

void name_index_free(name_index *index);

#endif
