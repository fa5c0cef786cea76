/* A numeric dataset in anybody's HDF5 file, read a box at a time. Whatever is wrong with one is a
 * refusal. */
#ifndef HDF5_DATASET_H
#define HDF5_DATASET_H

#include <millrace/arrays.h>

#include "base/failure.h"

enum {
    MOST_DIMENSIONS = 32, /* as in HDF5 */
    MOST_ATTRIBUTE_NUMBERS = 64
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
    uint64_t stored_shape[MOST_DIMENSIONS]; /* less, where NetCDF records were never written */
    uint64_t chunk[MOST_DIMENSIONS];        /* all 1 unless it is chunked */
    bool is_chunked;
    bool is_filtered; /* so any reading of a chunk unpacks all of it */
    bool is_virtual;
    bool is_netcdf;
} dataset_layout;

typedef struct dataset_attribute {
    const char *name;
    bool exists;
    mr_element element;
    size_t count; /* 0 unless it holds numbers, and few enough */
    long double numbers[MOST_ATTRIBUTE_NUMBERS];
    char text[128]; /* the start of it, if it is one string */
} dataset_attribute;

static inline size_t element_size(mr_element element)
{
    return element >= MR_F16 ? (size_t)2 << (element - MR_F16) : (size_t)1 << (element - MR_I8) % 4;
}

/* What NetCDF gives the unwritten elements of a variable that has no _FillValue. */
long double netcdf_default_fill(mr_element element);

typedef struct dataset dataset;

/* It borrows `name`. Unless `raw`, the layout is that of the NetCDF variable or MATLAB array. */
dataset *dataset_open(const char *path, const char *name, bool raw, dataset_layout *layout,
                      failure *why);
void dataset_close(dataset *opened);

bool dataset_get_attribute(const dataset *opened, const char *name, dataset_attribute *found,
                           failure *why);

/* Refuses the dataset for an attribute that cannot be followed. */
bool dataset_refuse(const dataset *opened, failure *why, const char *format, ...) MR_PRINTF(3, 4);

/* Has HDF5 convert the elements, and updates `layout`. */
bool dataset_read_as(dataset *opened, mr_element element, dataset_layout *layout, failure *why);

/* Elements beyond the stored shape are zeros. */
bool dataset_read(dataset *opened, const array_box *box, void *data, failure *why);

/* Refuses what cannot be read, or what HDF5 would silently read as zeros, among the elements whose
 * first coordinate is from `first` to `last`: a missing filter or source, or a filtered chunk over
 * `size_limit`. Raises `newest` to the time, in nanoseconds, at which the other files that hold
 * those elements last changed. */
bool dataset_check(const dataset *opened, uint64_t first, uint64_t last, size_t size_limit,
                   uint64_t *newest, failure *why);

#endif
