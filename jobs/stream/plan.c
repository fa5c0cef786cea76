#include "stream/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

MR_PRINTF(2, 0) static char *add(stream_strings *all, const char *format, va_list arguments)
{
    char **items = reallocarray(all->items, all->count + 2, sizeof *items);
    if (items == NULL) {
        return NULL;
    }
    all->items = items;
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        text = NULL;
    }
    items[all->count] = text;
    all->count += text != NULL;
    items[all->count] = NULL;
    return text;
}

char *stream_strings_add(stream_strings *all, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = add(all, format, arguments);
    va_end(arguments);
    return text;
}

const char *stream_keep(mr_job *job, stream_strings *all, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = add(all, format, arguments);
    va_end(arguments);
    if (text == NULL) {
        mr_job_fail(job, "out of memory");
    }
    return text != NULL ? text : "";
}

void stream_strings_free(stream_strings *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i]);
    }
    free(all->items);
    *all = (stream_strings){0};
}

void stream_key_list_add(mr_job *job, stream_key_list *list, sort_key key)
{
    sort_key *items = reallocarray(list->items, list->count + 1, sizeof *items);
    if (items == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    list->items = items;
    items[list->count++] = key;
}

void stream_plan_free(void *state)
{
    stream_plan *plan = state;
    free(plan->sort_keys.items);
    free(plan->partition_keys.items);
    stream_strings_free(&plan->map.words);
    stream_strings_free(&plan->combine.words);
    stream_strings_free(&plan->reduce.words);
    stream_strings_free(&plan->warnings);
    stream_strings_free(&plan->variables);
    stream_strings_free(&plan->files);
    stream_strings_free(&plan->archives);
    stream_strings_free(&plan->kept);
    free(plan->mapped_path);
    free(plan);
}
