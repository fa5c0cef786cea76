/* The values of one --grid option. */
#ifndef JOBS_SWEEP_GRID_H
#define JOBS_SWEEP_GRID_H

#include "sweep/point.h"

typedef struct grid_axis {
    char *name; /* it owns a copy of the option, in which the listed values lie too */
    mr_type type;
    uint64_t count;
    char **listed; /* NULL for a range */

    /* Value i is (first + i * step) / 10^decimals, so no rounding error can build up. */
    int64_t first;
    int64_t step;
    int decimals;
    int width; /* of integers with leading zeros, or 0 */
    char text[NUMBER_TEXT_SIZE];
} grid_axis;

/* Refuses the job, or else fills in a zeroed axis. Free it in either case. */
bool grid_axis_parse(mr_job *job, const char *option, grid_axis *axis);
void grid_axis_free(grid_axis *axis);

/* Its text lasts until the next call. */
mr_member grid_axis_value(grid_axis *axis, uint64_t index);

#endif
