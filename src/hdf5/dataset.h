/* A dataset in anybody's HDF5 file, read a box at a time. Whatever is wrong with one is a
 * refusal. */
#ifndef HDF5_DATASET_H
#define HDF5_DATASET_H

#include "record/variable.h"

enum {
    MOST_CHUNK_FILTERS = 4
};

typedef struct array_box {
    uint64_t start[MOST_DIMENSIONS];
    uint64_t shape[MOST_DIMENSIONS];
} array_box;

/* A part of each element: a member of a compound type, or else all of it. It may be unaligned. */
typedef struct dataset_field {
    const char *name;   /* "a.b" for a nested member; NULL unless the type is compound */
    mr_element element; /* 0 for a type that cannot be read */
    size_t offset;
    size_t size;     /* of one value */
    size_t length;   /* how many values, if it is an array; else 0 */
    bool is_pointer; /* a string of variable length, which may be NULL */
    bool is_bool;
    char padding; /* of a string of fixed length */
} dataset_field;

typedef enum chunk_filter {
    CHUNK_DEFLATE,
    CHUNK_SHUFFLE,
    CHUNK_FLETCHER32
} chunk_filter;

/* What it points to lasts while the dataset is open. */
typedef struct dataset_layout {
    const dataset_field *fields;
    size_t field_count;
    size_t element_size;
    const mr_attribute *attributes;
    size_t attribute_count;

    uint64_t count;
    unsigned dimensions;
    uint64_t shape[MOST_DIMENSIONS];
    uint64_t stored_shape[MOST_DIMENSIONS]; /* less, where NetCDF records were never written */
    uint64_t chunk[MOST_DIMENSIONS];        /* all 1 unless it is chunked */
    bool is_chunked;
    bool is_filtered; /* so any reading of a chunk unpacks all of it */
    bool is_virtual;
    bool is_netcdf;
    bool has_pointers; /* some field may be one */

    /* Whether undoing these filters, last first, gives what dataset_read would. */
    bool has_raw_chunks;
    chunk_filter filters[MOST_CHUNK_FILTERS];
    unsigned filter_count;
} dataset_layout;

typedef struct dataset_dimension {
    const char *name;       /* or NULL */
    const char *coordinate; /* the path of the dataset that holds its values, or NULL */
} dataset_dimension;

/* What NetCDF gives the unwritten elements of a variable that has no _FillValue. */
long double netcdf_default_fill(mr_element element);

typedef struct dataset dataset;

/* With `beside`, an open dataset that outlasts this one, the file is not opened again. Unless
 * `raw`, the layout is that of the NetCDF variable or MATLAB array. It borrows `name`. The refusal
 * of a name that is no dataset has the error number DATASET_ABSENT. */
#define DATASET_ABSENT ESRCH
dataset *dataset_open(const char *path, const dataset *beside, const char *name, bool raw,
                      dataset_layout *layout, failure *why);
void dataset_close(dataset *opened);

/* Whether the same file has a dataset of this name. */
bool dataset_exists(const dataset *beside, const char *name);

/* Fills in one for each axis, from dimension scales and labels. */
bool dataset_get_dimensions(dataset *opened, dataset_dimension *dimensions, failure *why);

/* Elements beyond the stored shape are zeros. Strings of variable length last until the next call,
 * and are refused if they take over `string_limit` bytes, with this error number. */
#define DATASET_TOO_MUCH_TEXT EMSGSIZE
bool dataset_read(dataset *opened, const array_box *box, void *data, size_t string_limit,
                  failure *why);

/* The chunk that begins at `start`, as it is stored. `skipped` has a bit for each filter that was
 * not applied to it. It gives no bytes where dataset_read must serve: for a chunk that was never
 * written, and for a layout without raw chunks. */
bool dataset_read_chunk(dataset *opened, const uint64_t *start, buffer *stored, uint32_t *skipped,
                        failure *why);

/* Refuses what cannot be read, or what HDF5 would silently read as zeros, among the elements whose
 * first coordinate is from `first` to `last`: a missing filter or source, or a filtered chunk over
 * `size_limit`. Raises `newest` to the time, in nanoseconds, at which the other files that hold
 * those elements last changed. */
bool dataset_check(const dataset *opened, uint64_t first, uint64_t last, size_t size_limit,
                   uint64_t *newest, failure *why);

#endif
