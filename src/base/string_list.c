#include "base/string_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

char *string_copy(const char *text, failure *why)
{
    char *copy = strdup(text);
    if (copy == NULL) {
        fail_memory(why);
    }
    return copy;
}

char *string_format(failure *why, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        fail_memory(why);
        return NULL;
    }
    return text;
}

bool string_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text);
    size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool string_list_add(string_list *list, const char *text, failure *why)
{
    char *copy = string_copy(text, why);
    if (copy != NULL && ARRAY_APPEND(list->items, list->count, list->capacity, copy, why)) {
        return true;
    }
    free(copy);
    return false;
}

bool string_list_contains(const string_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0) {
            return true;
        }
    }
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(string_list *list)
{
    if (list->count > 1) {
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
    }
}

void string_list_free(string_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (string_list){0};
}
