/* N-dimensional arrays in the root group of our own files, laid out as NetCDF-4 has them. */
#ifndef HDF5_ARRAY_FILE_H
#define HDF5_ARRAY_FILE_H

#include "hdf5/column.h"
#include "record/variable.h"

/* Starts zeroed. */
typedef struct h5_array {
    const h5_file *file;
    h5_id dataset;
    mr_element element; /* never MR_F16, which NetCDF lacks; an MR_STRING is one character */
    unsigned dimensions;
    uint64_t shape[MOST_DIMENSIONS];
    bool is_unlimited[MOST_DIMENSIONS];
} h5_array;

static inline size_t h5_array_element_size(const h5_array *array)
{
    return array->element == MR_STRING ? 1 : element_size(array->element);
}

/* Where the elements of an allocated array belong. Each `period` of them is followed by padding, up
 * to `padded`, and those bytes fill one run of the file after another. The runs follow this. */
typedef struct h5_placement {
    uint64_t period;
    uint64_t padded;
    uint64_t run_count;
    h5_run runs[];
} h5_placement;

/* Takes the name, element and shape of `described`. `unlimited` names a dimension, or is NULL.
 * With `placement`, the elements get their room but are not written, and that is appended. */
bool h5_array_create(h5_array *array, h5_file *file, const mr_variable *described,
                     const char *unlimited, bool compress, buffer *placement, failure *why);
bool h5_array_open(h5_array *array, const h5_file *file, const char *name, failure *why);
bool h5_array_close(h5_array *array, failure *why);

bool h5_array_set_attribute(const h5_array *array, const mr_attribute *attribute, failure *why);

/* Appends a text attribute, or nothing if there is none. */
bool h5_array_get_text(const h5_array *array, const char *name, buffer *text, failure *why);

/* `count` elements from number `first` on, the last dimension fastest. */
bool h5_array_write(const h5_array *array, uint64_t first, uint64_t count, const void *data,
                    failure *why);
bool h5_array_read(const h5_array *array, uint64_t first, uint64_t count, void *data, failure *why);

/* Names the dimensions of all of a file's arrays, as dimension scales. An array that has the name
 * of its first dimension is that dimension's coordinate. */
bool h5_arrays_link_dimensions(const h5_array *arrays, const mr_variable *described, size_t count,
                               failure *why);

#endif
