/* Counts values in equal bins, exactly as numpy.histogram and numpy.histogramdd do. Without
 * --range, a first stage finds the least and greatest values, and the second reads the input again.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "array/histogram_grid.h"
#include "array/histogram_options.h"
#include "jobs.h"
#include "setup.h"

typedef struct short_name {
    char text[24];
} short_name;

/* What the description of an array result points to, for one axis. */
typedef struct axis_labels {
    short_name bin;
    short_name edges;
    const char *edge_dimension;
    uint64_t edge_count;
    double *centres;
} axis_labels;

typedef struct histogram {
    points input;
    histogram_axis axes[MOST_POINT_AXES];
    uint64_t cells;
    bool is_array;    /* rather than a row for each bin */
    bool is_counting; /* the edges are made, and the counts are this split's */
    outliers left_out;
    int64_t seen;

    double *sums; /* for rows; doubles count exactly up to 2^53 */
    grid_counter *grid;
    axis_labels labels[MOST_POINT_AXES];
    const char *dimension_names[MOST_POINT_AXES];
    uint64_t shape[MOST_POINT_AXES];
    mr_variable coordinates[MOST_POINT_AXES];
} histogram;

static short_name numbered(const char *stem, size_t axis)
{
    short_name name;
    snprintf(name.text, sizeof name.text, "%s_%u", stem, (unsigned)axis);
    return name;
}

/* The first stage. */

static void widen_ranges(mr_task *task, points *batch)
{
    histogram *job = mr_state(task);
    for (size_t axis = 0; axis < batch->axes; axis++) {
        if (job->axes[axis].has_range) {
            continue;
        }
        bins *layout = &job->axes[axis].layout;
        double least = layout->low;
        double greatest = layout->high;
        for (size_t i = 0; i < batch->count; i++) {
            least = batch->values[axis][i] < least ? batch->values[axis][i] : least;
            greatest = batch->values[axis][i] > greatest ? batch->values[axis][i] : greatest;
        }
        if (least == -INFINITY || greatest == INFINITY) {
            mr_refuse(task, "%s holds an infinite value, so give a --range", mr_path(task));
        }
        layout->low = least;
        layout->high = greatest;
    }
}

static void clear_ranges(mr_task *task)
{
    histogram *job = mr_state(task);
    for (size_t axis = 0; axis < job->input.axes; axis++) {
        if (!job->axes[axis].has_range) {
            job->axes[axis].layout.low = INFINITY;
            job->axes[axis].layout.high = -INFINITY;
        }
    }
}

static void report_ranges(mr_task *task)
{
    const histogram *job = mr_state(task);
    for (size_t axis = 0; axis < job->input.axes; axis++) {
        const bins *layout = &job->axes[axis].layout;
        if (layout->low <= layout->high) {
            mr_add_global(task, numbered("least", axis).text, MR_MIN, layout->low);
            mr_add_global(task, numbered("greatest", axis).text, MR_MAX, layout->high);
        }
    }
}

/* The second. */

/* numpy.histogram rounds edges to the data's precision, and numpy.histogramdd does not. */
static bool make_edges(mr_task *task, histogram *job, mr_element element)
{
    for (size_t axis = 0; axis < job->input.axes; axis++) {
        bins *layout = &job->axes[axis].layout;
        if (!job->axes[axis].has_range) {
            layout->low = mr_global(task, numbered("least", axis).text, 0);
            layout->high = mr_global(task, numbered("greatest", axis).text, 1);
        }
        if (!bins_make_edges(layout, job->is_array ? MR_F64 : element)) {
            mr_refuse(task,
                      "the range %.17g:%.17g cannot be cut into %zu bins at the data's precision",
                      layout->low, layout->high, layout->count);
            return false;
        }
    }
    return true;
}

static bool start_counting(mr_task *task, histogram *job, mr_element element)
{
    size_t bin_count = 0;
    for (size_t axis = 0; axis < job->input.axes; axis++) {
        bin_count += job->axes[axis].layout.count;
    }
    size_t size = 2 * sizeof(double) * bin_count;
    if (size > mr_size_limit(task)) {
        mr_refuse(task, "%zu bins need --memory %zuM", bin_count, (8 * size >> 20) + 1);
        return false;
    }
    if (job->is_array && job->grid == NULL) {
        job->grid = grid_counter_new(job->cells, job->input.has_weights, mr_size_limit(task));
    } else if (!job->is_array) {
        free(job->sums);
        job->sums = calloc(job->cells, sizeof *job->sums);
    }
    if (job->grid == NULL && job->sums == NULL) {
        mr_fail(task, "out of memory");
        return false;
    }
    job->left_out = (outliers){0};
    job->seen = 0;
    job->is_counting = make_edges(task, job, element);
    return job->is_counting;
}

/* Moves out of range the integers that only rounding brought into it. */
static void bound_exactly(const histogram_axis *axis, points *batch)
{
    if (batch->exact == NULL || batch->common == MR_F64 ||
        (axis->layout.low > -0x1p53 && axis->layout.high < 0x1p53)) {
        return;
    }
    double *values = batch->values[0];
    for (size_t i = 0; i < batch->count; i++) {
        long double exact = batch->element == MR_I64
                                ? (long double)((const int64_t *)batch->exact)[i]
                                : (long double)((const uint64_t *)batch->exact)[i];
        if (!isnan(values[i]) && (exact < axis->least_integer || exact > axis->greatest_integer)) {
            values[i] = exact < axis->least_integer ? -INFINITY : INFINITY;
        }
    }
}

static void count_points(mr_task *task, points *batch)
{
    histogram *job = mr_state(task);
    if (!job->is_counting && !start_counting(task, job, batch->common)) {
        return;
    }
    const double *weights = batch->has_weights ? batch->values[batch->axes] : NULL;
    int64_t cells[POINT_BATCH] = {0};
    for (size_t i = 0; weights != NULL && i < batch->count; i++) {
        batch->values[0][i] = isnan(weights[i]) ? NAN : batch->values[0][i];
    }
    if (!job->is_array) {
        bound_exactly(job->axes, batch);
    }
    for (size_t axis = 0; axis < batch->axes; axis++) {
        bins_locate(&job->axes[axis].layout, batch->values[axis], batch->count, cells,
                    &job->left_out);
    }
    job->seen += (int64_t)batch->count;
    if (job->is_array) {
        grid_counter_add(job->grid, task, cells, weights, batch->count);
        return;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (cells[i] >= 0) {
            job->sums[cells[i]] += weights != NULL ? weights[i] : 1;
        }
    }
}

/* Zeros too, so that empty bins have their rows. */
static void emit_rows(mr_task *task, const histogram *job)
{
    for (size_t i = 0; i < job->cells; i++) {
        mr_bytes edge = mr_bytes_of(&job->axes->layout.edges[i], sizeof(double));
        if (job->input.has_weights) {
            mr_emit_double(task, edge, job->sums[i]);
        } else {
            mr_emit_int(task, edge, (int64_t)job->sums[i]);
        }
    }
}

static void emit_counts(mr_task *task)
{
    histogram *job = mr_state(task);
    if (!job->is_counting) {
        return;
    }
    if (job->is_array) {
        grid_counter_flush(job->grid, task);
    } else {
        emit_rows(task, job);
    }
    mr_count(task, "values", job->seen);
    mr_count(task, "nan", job->left_out.nan);
    mr_count(task, "below_range", job->left_out.below);
    mr_count(task, "above_range", job->left_out.above);
    job->is_counting = false;
}

/* A table without rows never reaches map, but has its empty bins. */
static void begin_table_split(mr_task *task)
{
    start_counting(task, mr_state(task), MR_F64);
}

static void reduce_range(mr_task *task, mr_bytes key, mr_values *values)
{
    histogram *job = mr_state(task);
    grid_counter_free(job->grid);
    job->grid = NULL;
    grid_reduce(task, job->cells, job->input.has_weights, key, values);
}

static void label_bins(mr_task *task)
{
    histogram *job = mr_state(task);
    bool ok = make_edges(task, job, MR_F64);
    for (size_t axis = 0; ok && axis < job->input.axes; axis++) {
        const bins *layout = &job->axes[axis].layout;
        for (size_t i = 0; i < layout->count; i++) {
            job->labels[axis].centres[i] = layout->edges[i] / 2 + layout->edges[i + 1] / 2;
        }
    }
}

static void measure_block(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    points_read_block(&((histogram *)mr_state(task))->input, task, widen_ranges);
}

static void measure_rows(mr_task *task, const mr_batch *rows)
{
    points_read_rows(&((histogram *)mr_state(task))->input, task, rows, widen_ranges);
}

static void count_block(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    points_read_block(&((histogram *)mr_state(task))->input, task, count_points);
}

static void count_rows(mr_task *task, const mr_batch *rows)
{
    points_read_rows(&((histogram *)mr_state(task))->input, task, rows, count_points);
}

/* Setting up. */

static void free_histogram(void *state)
{
    histogram *job = state;
    for (size_t axis = 0; axis < MOST_POINT_AXES; axis++) {
        free(job->axes[axis].layout.edges);
        free(job->labels[axis].centres);
    }
    free(job->sums);
    grid_counter_free(job->grid);
    free(job);
}

static bool make_room(mr_job *job, histogram *state)
{
    state->cells = 1;
    for (size_t axis = 0; axis < state->input.axes; axis++) {
        bins *layout = &state->axes[axis].layout;
        state->cells *= layout->count;
        if (state->cells > MOST_GRID_CELLS) {
            mr_job_refuse(job, "a histogram may have at most 2^34 cells");
            return false;
        }
        layout->edges = calloc(layout->count + 1, sizeof(double));
        state->labels[axis].centres = calloc(state->is_array ? layout->count : 1, sizeof(double));
        if (layout->edges == NULL || state->labels[axis].centres == NULL) {
            mr_job_fail(job, "out of memory");
            return false;
        }
    }
    return true;
}

static void declare_arrays(mr_job *stage, histogram *state)
{
    unsigned axes = (unsigned)state->input.axes;
    mr_variable arrays[1 + MOST_POINT_AXES] = {{
        .name = "counts",
        .element = state->input.has_weights ? MR_F64 : MR_I64,
        .dimensions = axes,
        .dimension_names = state->dimension_names,
        .shape = state->shape,
        .coordinates = state->coordinates,
        .coordinate_count = axes,
    }};
    for (size_t axis = 0; axis < axes; axis++) {
        axis_labels *labels = &state->labels[axis];
        const bins *layout = &state->axes[axis].layout;
        labels->bin = numbered("bin", axis);
        labels->edges = numbered("edges", axis);
        labels->edge_dimension = labels->edges.text;
        labels->edge_count = layout->count + 1;
        state->dimension_names[axis] = labels->bin.text;
        state->shape[axis] = layout->count;
        state->coordinates[axis] = (mr_variable){.name = labels->bin.text,
                                                 .element = MR_F64,
                                                 .dimensions = 1,
                                                 .dimension_names = &state->dimension_names[axis],
                                                 .shape = &state->shape[axis],
                                                 .data = labels->centres};
        arrays[1 + axis] = (mr_variable){.name = labels->edges.text,
                                         .element = MR_F64,
                                         .dimensions = 1,
                                         .dimension_names = &labels->edge_dimension,
                                         .shape = &labels->edge_count,
                                         .data = layout->edges};
    }
    mr_job_set_types(stage, MR_INT64, MR_BYTES);
    mr_job_set_reduce(stage, reduce_range);
    mr_job_set_arrays(stage, arrays, 1 + axes);
    mr_job_set_commit_hook(stage, label_bins);
}

static void set_map(mr_job *stage, bool reads_table, mr_map_fn *of_block, mr_batch_fn *of_rows)
{
    if (reads_table) {
        mr_job_set_batch_map(stage, of_rows);
    } else {
        mr_job_set_map(stage, of_block);
    }
}

static void setup(mr_job *job)
{
    histogram *state = job_new_state(job, sizeof *state, free_histogram);
    if (state == NULL || !histogram_read_options(job, &state->input, state->axes)) {
        return;
    }
    const char *output = mr_job_option(job, "output");
    const char *suffix = output != NULL ? strrchr(output, '.') : NULL;
    state->is_array = state->input.axes > 1 || (suffix != NULL && strcasecmp(suffix, ".nc") == 0);
    if (!make_room(job, state)) {
        return;
    }
    bool reads_table = job_has_option(job, "column");
    if (reads_table) {
        mr_job_set_bind(job, points_check_columns);
    }
    mr_job *counting = job;
    for (size_t axis = 0; counting == job && axis < state->input.axes; axis++) {
        if (!state->axes[axis].has_range) {
            set_map(job, reads_table, measure_block, measure_rows);
            mr_job_set_hooks(job, MR_MAP, clear_ranges, report_ranges);
            counting = mr_job_add_stage(job, "count");
            mr_job_reread_input(counting);
        }
    }
    set_map(counting, reads_table, count_block, count_rows);
    mr_job_set_hooks(counting, MR_MAP, reads_table ? begin_table_split : NULL, emit_counts);
    if (state->is_array) {
        declare_arrays(counting, state);
    } else {
        mr_job_set_types(counting, MR_DOUBLE, state->input.has_weights ? MR_DOUBLE : MR_INT64);
        mr_job_set_aggregate(counting, MR_SUM);
    }
}

mr_job *histogram_job(void)
{
    mr_job *job = mr_job_new("histogram");
    mr_job_set_help(
        job, "Count the values of datasets or columns in equal bins, in one dimension or several.",
        "millrace histogram --ranks 4 --dataset /run/energy --bins 100 runs/\n"
        "millrace histogram --dataset xyz --bins 64,64,64 --weights mass snap/ -o density.h5\n"
        "millrace histogram --column price --bins 20 --range 0:100 orders.csv");
    mr_job_add_option(job, "column", 0, "NAME",
                      "A column to count, in place of --dataset; repeatable");
    mr_job_add_option(job, "bins", 0, "N,...", "Number of bins in each dimension (default: 10)");
    mr_job_add_option(job, "range", 0, "LO:HI,...",
                      "The outer edges (default: the least and greatest value)");
    mr_job_add_option(job, "weights", 0, "NAME",
                      "Add up this dataset or column, instead of counting");
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    return job;
}
