/* The datasets that a job reads together from one file, and how their axes match. */
#ifndef INPUT_ARRAY_ALIGNMENT_H
#define INPUT_ARRAY_ALIGNMENT_H

#include "input/array/array_source.h"
#include "input/input.h"

enum {
    OWN_AXIS = -1
};

typedef struct aligned_dataset {
    array_source source;
    int axes[MOST_DIMENSIONS]; /* for each axis, that of the first dataset, or OWN_AXIS */
} aligned_dataset;

typedef struct aligned_datasets {
    aligned_dataset *items;
    size_t count;
} aligned_datasets;

/* Refuses datasets that hold no numbers, or do not match. On failure too, they must be closed. */
bool datasets_open(aligned_datasets *all, const input_format *format, const char *path,
                   failure *why);
void datasets_close(aligned_datasets *all);

/* Fills in the first `dimensions` of `axes`, for two sources whose dimensions are named. False if
 * they do not match. */
bool match_axes(const array_source *first, const array_source *other, unsigned dimensions,
                int *axes);

/* Such as "(time: 31, lat: 360)". Any of `names` may be NULL. */
void shape_describe(unsigned dimensions, const char *const *names, const uint64_t *shape,
                    buffer *out);

#endif
