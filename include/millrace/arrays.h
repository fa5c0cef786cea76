/* HDF5 datasets and NetCDF variables as input. Nothing here is collective.
 *
 * Map gets a dataset in blocks: boxes of elements that cover it exactly once. A block holds whole
 * rows, but how many varies with --split-size and --memory.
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
    MR_F64,
    MR_STRING /* a const char *; only in attributes and coordinates, never in a block */
} mr_element;

typedef struct mr_array {
    mr_element element;
    mr_element common; /* NumPy's result_type over all the job's files, for dataset 0 */
    const void *data;  /* aligned, in this machine's byte order, the last coordinate fastest */
    size_t count;      /* 0 in the one block of an empty dataset */

    unsigned dimensions;   /* 0 for a scalar; each of these three has that many numbers */
    const uint64_t *start; /* the coordinates of the block's first element */
    const uint64_t *shape;
    const uint64_t *dataset_shape;

    const uint8_t *missing; /* NULL, or for each of the integers 1 if it is missing */

    /* For each axis of dataset 0, how many elements of this block one step along it passes: 0 if
     * this dataset lacks the axis. */
    const size_t *strides;
} mr_array;

/* Every input is an HDF5 or NetCDF file, and map is called with blocks of the dataset at this path
 * in it: dataset 0. PATH/FIELD is a field of a compound dataset. Setting a second is an error. */
MR_API void mr_job_set_dataset(mr_job *job, const char *path);

/* Adds a dataset to those that are read together, which are numbered from 0. Each block of dataset
 * 0 comes with the same part of the others, and the whole of any axis that it lacks. Axes match by
 * name; without names the first axes match, or else the last. */
MR_API void mr_job_add_dataset(mr_job *job, const char *path);

/* For a job that takes each element by itself: blocks follow the file's chunks, which is faster
 * where those cut rows. */
MR_API void mr_job_allow_partial_rows(mr_job *job);

/* For such a job, from setup or bind: with true, blocks are long along the first axis and narrow
 * along the others. A job whose states for one step exceed its memory can then combine many steps.
 * Chunks may have to wait in --scratch. */
MR_API void mr_job_prefer_series(mr_job *job, bool prefer);

/* With true, map gets the values as they are stored, not decoded. */
MR_API void mr_job_set_raw_values(mr_job *job, bool raw);

/* In map: the block whose bytes map was given; NULL in a job that reads no dataset. */
MR_API const mr_array *mr_block_array(const mr_task *task);

/* In map: the matching block of the dataset with this number, or NULL if there is none. */
MR_API const mr_array *mr_block_array_at(const mr_task *task, size_t dataset);

/* Converts up to `most` elements, from number `first` on, and returns how many. Integers beyond
 * 2^53 are rounded, and missing ones become NaN. */
MR_API size_t mr_array_doubles(const mr_array *block, size_t first, double *out, size_t most);

/* Likewise, but gives the value of `other` for each element of `block`, which is of dataset 0.
 * Values repeat along the axes that `other` lacks. Returns 0 if it has an axis of its own. */
MR_API size_t mr_array_broadcast(const mr_array *other, const mr_array *block, size_t first,
                                 double *out, size_t most);

/* The joined array. */

typedef struct mr_attribute {
    const char *name;
    mr_element element; /* text is one MR_STRING */
    const void *data;
    size_t count;
} mr_attribute;

/* A time in its own calendar. Months and days count from 1. */
typedef struct mr_time {
    int32_t year;
    uint16_t day_of_year;
    uint8_t month, day, hour, minute, second;
} mr_time;

/* A dataset or a coordinate. Unless values are raw, it is as decoded, and so lacks the attributes
 * that decoding has used, such as scale_factor and _FillValue. */
typedef struct mr_variable {
    const char *name;    /* the last part of its path */
    mr_element element;  /* of a dataset, NumPy's result_type over all the files */
    bool masked;         /* some file gives it a _FillValue or a missing_value */
    mr_element unmasked; /* what `element` would be, had masking not made integers doubles */
    unsigned dimensions;
    const char *const *dimension_names; /* dim_0, dim_1, ... where the file has none */
    const uint64_t *shape;
    const mr_attribute *attributes;
    size_t attribute_count;

    /* Of a dataset. Its coordinates are those of its dimensions, which have their names; those that
     * its attributes `coordinates` and `grid_mapping` name; and the `bounds` of all these. */
    const struct mr_variable *coordinates;
    size_t coordinate_count;
    const uint64_t *chunk; /* the shape of the first file's chunks, or NULL */

    /* Of a coordinate. Those that do not fit in the record size limit have neither. */
    const void *data;     /* always decoded; all times are in the units of the first file */
    const mr_time *times; /* one for each element, or NULL if it is no time */
} mr_variable;

/* The files are parts of one array. They join along time, in time order, or else along the first
 * axis, in input order. A block's `start` and `dataset_shape` then refer to the joined array. Files
 * whose grids, units or calendars differ are refused, as is a time step that occurs twice. */
MR_API void mr_job_join_datasets(mr_job *job);

/* From bind on, in a job that joins datasets: the one with this number, or NULL. It lasts until the
 * run ends. mr_task_variable gives the same in any task. */
MR_API const mr_variable *mr_job_variable(const mr_job *job, size_t dataset);
MR_API const mr_variable *mr_task_variable(const mr_task *task, size_t dataset);

/* The axis of the dimension with this name or number ("0", "-1" for the last), or -1. */
MR_API int mr_variable_axis(const mr_variable *variable, const char *dimension);

/* These give NULL if there is none. The last finds the coordinate that holds the times of one of
 * the dataset's dimensions, whatever its name. */
MR_API const char *mr_variable_text(const mr_variable *variable, const char *attribute);
MR_API const mr_variable *mr_variable_coordinate(const mr_variable *variable, const char *name);
MR_API const mr_variable *mr_variable_time(const mr_variable *variable);

#endif
