/* What `reduce` keeps for each cell. Partial states are merged in any number of steps. */
#ifndef JOBS_ARRAY_STATISTICS_H
#define JOBS_ARRAY_STATISTICS_H

#include <millrace/millrace.h>

enum {
    RUN_MOST = MR_TILE,
    STATE_MOST = 32 /* bytes; all sizes are multiples of 16 */
};

/* Up to RUN_MOST elements that lie side by side in a block. */
typedef struct element_run {
    const mr_array *block; /* may be NULL, unless it has 64-bit integers */
    size_t first;
    size_t count;
    const double *values;  /* NaN where masked */
    const double *weights; /* never NaN; NULL if the job has none */
} element_run;

typedef struct statistic {
    size_t size;
    const void *empty;
    void (*add_each)(void *states, const element_run *run); /* element i goes to state i */
    void (*add_all)(void *state, const element_run *run);
    /* States travel packed, in at most one byte more than their size. Both return that length. */
    size_t (*pack)(const void *states, size_t count, char *packed);
    size_t (*merge)(void *states, const char *packed, size_t count);
} statistic;

/* One array of the result. `finish` gives what mr_emit_tile takes; false if a sum overflows. */
typedef struct cell_function {
    const statistic *source;
    mr_element element;
    bool (*finish)(mr_element element, const void *states, void *cells, size_t count);
} cell_function;

/* With the element type that xarray gives. `weights` is their type, or 0. False if the name is not
 * mean, std, min, max, sum or count. */
bool cell_function_find(const char *name, const mr_variable *input, mr_element weights,
                        cell_function *found);

void statistic_clear(const statistic *kind, void *states, size_t count);

#endif
