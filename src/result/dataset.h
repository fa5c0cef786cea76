/* A numeric dataset in anybody's HDF5 file, read a box at a time. Whatever is wrong with one is a
 * refusal. */
#ifndef RESULT_DATASET_H
#define RESULT_DATASET_H

#include <millrace/arrays.h>

#include "base/failure.h"

enum {
    MOST_DIMENSIONS = 32 /* as in HDF5 */
};

typedef struct array_box {
    uint64_t start[MOST_DIMENSIONS];
    uint64_t shape[MOST_DIMENSIONS];
} array_box;

typedef struct dataset_layout {
    mr_element element;
    size_t element_size;
    uint64_t count;
    unsigned dimensions;
    uint64_t shape[MOST_DIMENSIONS];
    uint64_t chunk[MOST_DIMENSIONS]; /* all 1 unless it is chunked */
    bool is_chunked;
    bool is_filtered; /* so any reading of a chunk unpacks all of it */
    bool is_virtual;
} dataset_layout;

typedef struct dataset dataset;

/* It borrows `name`. */
dataset *dataset_open(const char *path, const char *name, dataset_layout *layout, failure *why);
void dataset_close(dataset *opened);

bool dataset_read(dataset *opened, const array_box *box, void *data, failure *why);

/* Refuses what cannot be read, or what HDF5 would silently read as zeros, among the elements whose
 * first coordinate is from `first` to `last`: a missing filter or source, or a filtered chunk over
 * `size_limit`. */
bool dataset_check(const dataset *opened, uint64_t first, uint64_t last, size_t size_limit,
                   failure *why);

#endif
