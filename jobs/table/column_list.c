#include "table/column_list.h"

#include <stdlib.h>

void column_list_free(column_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free((char *)list->names[i]);
    }
    free((void *)list->names);
    *list = (column_list){0};
}

/* Returns the copy, or NULL. */
static char *append(mr_job *job, column_list *list, const char *name, size_t size)
{
    const char **names =
        (const char **)realloc((void *)list->names, (list->count + 1) * sizeof *names);
    char *copy = NULL;
    if (names != NULL) {
        list->names = names;
        copy = strndup(name, size);
    }
    if (copy == NULL) {
        mr_job_fail(job, "out of memory");
        return NULL;
    }
    list->names[list->count++] = copy;
    return copy;
}

bool column_list_add(mr_job *job, column_list *list, const char *name)
{
    return append(job, list, name, strlen(name)) != NULL;
}

static bool read_quoted(mr_job *job, column_list *list, const char *option, const char **text,
                        const char *stops)
{
    const char *at = *text + 1;
    char *out = append(job, list, at, strlen(at));
    if (out == NULL) {
        return false;
    }
    for (; *at != '\0' && (*at != '"' || at[1] == '"'); at++) {
        at += *at == '"';
        *out++ = *at;
    }
    *out = '\0';
    const char *after = *at == '"' ? at + 1 + strspn(at + 1, " ") : NULL;
    if (after == NULL || strchr(stops, *after) == NULL) {
        mr_job_refuse(job, "--%s: %s %s", option,
                      after == NULL ? "the quote is not closed in" : "text follows the quotes in",
                      *text);
        return false;
    }
    *text = after;
    return true;
}

bool column_list_read(mr_job *job, column_list *list, const char *option, const char **text,
                      const char *stops)
{
    const char *start = *text += strspn(*text, " ");
    if (*start == '"') {
        return read_quoted(job, list, option, text, stops);
    }
    size_t size = strcspn(start, stops);
    *text += size;
    while (size > 0 && start[size - 1] == ' ') {
        size--;
    }
    if (size == 0) {
        mr_job_refuse(job, "--%s: a column's name is missing", option);
        return false;
    }
    return append(job, list, start, size) != NULL;
}

bool column_list_parse(mr_job *job, column_list *list, const char *option)
{
    const char *text;
    for (size_t i = 0; (text = mr_job_option_at(job, option, i)) != NULL; i++) {
        do {
            if (!column_list_read(job, list, option, &text, ",")) {
                return false;
            }
        } while (*text++ != '\0');
    }
    return true;
}

size_t column_number(const mr_schema *schema, const char *name)
{
    size_t column = 0;
    while (column < schema->count && strcmp(schema->fields[column].name, name) != 0) {
        column++;
    }
    return column;
}
