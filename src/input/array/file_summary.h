/* The little that rank 0 keeps of each file that is to be joined: dimensions, units, a digest of
 * each coordinate, and the values of small coordinates along the axis of joining. */
#ifndef INPUT_ARRAY_FILE_SUMMARY_H
#define INPUT_ARRAY_FILE_SUMMARY_H

#include "input/array/description.h"
#include "input/input_file.h"

typedef struct join_axis {
    const char *name; /* NULL for a scalar */
    unsigned axis;
    bool is_time;
    const mr_variable *steps; /* the coordinate that puts files in order, or NULL */
} join_axis;

join_axis join_axis_of(const mr_variable *first_dataset);

/* The axis of a variable along which it is joined, or -1. */
static inline int join_axis_in(const join_axis *join, const mr_variable *variable)
{
    return join->name != NULL ? variable_find_dimension(variable, join->name) : -1;
}

/* Sets the file's findings. */
bool file_summary_make(const aligned_datasets *all, const input_format *format, input_file *file,
                       failure *why);

/* One for each dataset; NULL on failure. */
description *file_summary_decode(const input_file *file, size_t count, arena *memory, failure *why);

/* Refuses, naming both files, descriptions of a dataset that cannot be joined. */
bool file_summary_compare(const join_axis *join, const description *a, const char *a_path,
                          const description *b, const char *b_path, failure *why);

#endif
