/* HDF5 datasets as input. Nothing here is collective.
 *
 * Map gets a dataset in blocks: boxes of elements that cover it exactly once. Their shapes vary
 * with --split-size and --memory, so treat each element on its own, by its coordinates.
 *
 * Values are decoded by the NetCDF and CF attribute conventions: packed ones are unpacked, and
 * missing ones are NaN or, among integers, marked in `missing`. */
#ifndef MILLRACE_ARRAYS_H
#define MILLRACE_ARRAYS_H

#include <millrace/types.h>

typedef enum mr_element {
    MR_I8 = 1,
    MR_I16,
    MR_I32,
    MR_I64,
    MR_U8,
    MR_U16,
    MR_U32,
    MR_U64,
    MR_F16, /* IEEE half precision, as the bits of a uint16_t */
    MR_F32,
    MR_F64
} mr_element;

typedef struct mr_array {
    mr_element element;
    mr_element common; /* NumPy's result_type of the elements of all the job's files */
    const void *data;  /* aligned, in this machine's byte order, the last coordinate fastest */
    size_t count;      /* 0 in the one block of an empty dataset */

    unsigned dimensions;   /* 0 for a scalar; each of these three has that many numbers */
    const uint64_t *start; /* the coordinates of the block's first element */
    const uint64_t *shape;
    const uint64_t *dataset_shape;

    const uint8_t *missing; /* NULL, or for each of the integers 1 if it is missing */
} mr_array;

/* Every input is an HDF5 file, and map is called with blocks of the dataset at this path in it.
 * A run reads one dataset: naming a second is an error. */
MR_API void mr_job_set_dataset(mr_job *job, const char *path);

/* With true, map gets the values as they are stored, not decoded. */
MR_API void mr_job_set_raw_values(mr_job *job, bool raw);

/* In map: the block whose bytes map was given; NULL in a job that reads no dataset. */
MR_API const mr_array *mr_block_array(const mr_task *task);

/* Converts up to `most` elements, from number `first` on, and returns how many. Integers beyond
 * 2^53 are rounded, and missing ones become NaN. */
MR_API size_t mr_array_doubles(const mr_array *block, size_t first, double *out, size_t most);

#endif
