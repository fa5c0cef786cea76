/* Strings on the heap, and lists of them. */
#ifndef BASE_STRING_LIST_H
#define BASE_STRING_LIST_H

#include "base/failure.h"

/* The caller frees what these return. */
char *string_copy(const char *text, failure *why);
char *string_format(failure *why, const char *format, ...) MR_PRINTF(2, 3);

bool string_ends_with(const char *text, const char *suffix);

/* Starts zeroed, and owns copies of its strings. */
typedef struct string_list {
    char **items;
    size_t count;
    size_t capacity;
} string_list;

bool string_list_add(string_list *list, const char *text, failure *why);
bool string_list_contains(const string_list *list, const char *text);

/* Bytewise. */
void string_list_sort(string_list *list);

void string_list_free(string_list *list);

#endif
