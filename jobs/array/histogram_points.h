/* The points that `histogram` counts, from datasets or from a table's columns. */
#ifndef JOBS_ARRAY_HISTOGRAM_POINTS_H
#define JOBS_ARRAY_HISTOGRAM_POINTS_H

#include <millrace/millrace.h>

enum {
    MOST_POINT_AXES = 32,
    POINT_BATCH = 1024
};

typedef struct points {
    /* Set once. */
    size_t axes;
    bool has_weights;
    bool from_rows; /* each row of one N x `axes` dataset is a point */

    size_t count;
    double values[MOST_POINT_AXES + 1][POINT_BATCH]; /* for each axis, then the weights */
    mr_element common;                               /* of the first axis, in all files */
    mr_element element;                              /* of `exact` */
    const void *exact; /* the first axis, if it has 64-bit integers; else NULL */
} points;

typedef void points_fn(mr_task *task, points *batch);

/* These hand on the task's input a batch at a time, an empty one too. What is missing is NaN. */
void points_read_block(points *batch, mr_task *task, points_fn *take);
void points_read_rows(points *batch, mr_task *task, const mr_batch *rows, points_fn *take);

/* From bind: refuses columns that hold no numbers. */
void points_check_columns(mr_job *job);

#endif
