/* What `histogram` was asked for. */
#ifndef JOBS_ARRAY_HISTOGRAM_OPTIONS_H
#define JOBS_ARRAY_HISTOGRAM_OPTIONS_H

#include "array/histogram_bins.h"
#include "array/histogram_points.h"

typedef struct histogram_axis {
    bins layout;
    bool has_range;
    /* A range that is typed as integers bounds integers exactly, beyond what a double can tell. */
    long double least_integer;
    long double greatest_integer;
} histogram_axis;

/* Asks for the job's datasets or columns, and sets up `input` and each of its axes but their edges.
 * False once it has refused or failed the job. */
bool histogram_read_options(mr_job *job, points *input, histogram_axis *axes);

#endif
