/* What an array result holds. */
#ifndef RESULT_ARRAY_ARRAY_SET_H
#define RESULT_ARRAY_ARRAY_SET_H

#include <millrace/array_results.h>

#include "record/variable.h"

/* Starts zeroed, as it stays for a result of rows. It borrows what its variables point to. */
typedef struct array_set {
    mr_variable *items; /* the arrays that come in tiles, then coordinates, then those with data */
    size_t tiled;
    size_t coordinates;
    size_t count;
} array_set;

/* Takes what mr_job_set_arrays does, and checks that one file can hold it. */
bool array_set_make(array_set *set, const mr_variable *arrays, size_t count, failure *why);
void array_set_free(array_set *set);

/* Whether a coordinate labels cells, unlike bounds and the grid mapping. */
bool array_set_is_label(const array_set *set, const mr_variable *coordinate);

#endif
