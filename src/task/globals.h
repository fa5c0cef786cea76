/* Named vectors of numbers that tasks aggregate, and that later stages read. */
#ifndef TASK_GLOBALS_H
#define TASK_GLOBALS_H

#include <millrace/job.h>

#include "base/buffer.h"

typedef struct global {
    char *name;
    mr_aggregate aggregate;
    double *values;
    size_t count;
    size_t capacity;
} global;

/* Starts zeroed. */
typedef struct globals {
    global *items;
    size_t count;
    size_t capacity;
} globals;

/* `values` is doubles, which need not be aligned, for the elements from `first` on. */
bool globals_aggregate(globals *all, const char *name, mr_aggregate aggregate, size_t first,
                       mr_bytes values, failure *why);
bool globals_aggregate_encoded(globals *all, mr_bytes encoded, failure *why);

/* Those of `newer` take the place of any with the same name. It is left fit only to be freed. */
bool globals_update(globals *all, globals *newer, failure *why);

/* NULL if there is none of that name. */
global *globals_find(const globals *all, const char *name);

void globals_encode(const globals *all, buffer *out);
void globals_free(globals *all);

#endif
