/* Counts a dataset's values in equal bins, exactly as numpy.histogram does. Without --range, a
 * first stage finds the least and greatest value, and the second reads the input again. */
#include <math.h>
#include <stdlib.h>

#include "array/histogram_bins.h"
#include "jobs.h"
#include "setup.h"

enum {
    BATCH = 1024,
    MOST_BINS = 1 << 26
};

typedef struct histogram {
    bool has_range;
    /* A range that is typed as integers bounds integers exactly, beyond what a double can tell. */
    long double least_integer;
    long double greatest_integer;
    bins layout;
    int64_t *counts;
    bool is_counting; /* the edges are made, and the counts are this split's */
} histogram;

static void find_extremes(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    const mr_array *block = mr_block_array(task);
    double least = INFINITY;
    double greatest = -INFINITY;
    double values[BATCH];
    for (size_t done = 0, count; (count = mr_array_doubles(block, done, values, BATCH)) > 0;
         done += count) {
        for (size_t i = 0; i < count; i++) {
            least = values[i] < least ? values[i] : least;
            greatest = values[i] > greatest ? values[i] : greatest;
        }
    }
    if (least == -INFINITY || greatest == INFINITY) {
        mr_refuse(task, "%s holds an infinite value, so give a --range", mr_path(task));
    } else if (least <= greatest) {
        mr_add_global(task, "least", MR_MIN, least);
        mr_add_global(task, "greatest", MR_MAX, greatest);
    }
}

static bool start_counting(mr_task *task, histogram *job, mr_element element)
{
    bins *layout = &job->layout;
    size_t size = layout->count * (sizeof *layout->edges + sizeof *job->counts);
    if (size > mr_size_limit(task)) {
        mr_refuse(task, "%zu bins need --memory %zuM", layout->count, (8 * size >> 20) + 1);
        return false;
    }
    if (job->counts == NULL) {
        job->counts = calloc(layout->count, sizeof *job->counts);
    }
    if (layout->edges == NULL) {
        layout->edges = calloc(layout->count + 1, sizeof *layout->edges);
    }
    if (job->counts == NULL || layout->edges == NULL) {
        mr_fail(task, "out of memory");
        return false;
    }
    memset(job->counts, 0, layout->count * sizeof *job->counts);
    if (!job->has_range) {
        layout->low = mr_global(task, "least", 0);
        layout->high = mr_global(task, "greatest", 1);
    }
    job->is_counting = bins_make_edges(layout, element);
    if (!job->is_counting) {
        mr_refuse(task, "the range %.17g:%.17g cannot be cut into %zu bins at the data's precision",
                  layout->low, layout->high, layout->count);
    }
    return job->is_counting;
}

/* Moves out of range the integers that only rounding brought into it. */
static void bound_exactly(const histogram *job, const mr_array *block, size_t first, double *values,
                          size_t count)
{
    if ((block->element != MR_I64 && block->element != MR_U64) || block->common == MR_F64 ||
        (job->layout.low > -0x1p53 && job->layout.high < 0x1p53)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        long double exact = block->element == MR_I64
                                ? (long double)((const int64_t *)block->data)[first + i]
                                : (long double)((const uint64_t *)block->data)[first + i];
        if (!isnan(values[i]) && (exact < job->least_integer || exact > job->greatest_integer)) {
            values[i] = exact < job->least_integer ? -INFINITY : INFINITY;
        }
    }
}

static void count_block(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    histogram *job = mr_state(task);
    const mr_array *block = mr_block_array(task);
    if (!job->is_counting && !start_counting(task, job, block->common)) {
        return;
    }
    outliers left_out = {0};
    double values[BATCH];
    for (size_t done = 0, count; (count = mr_array_doubles(block, done, values, BATCH)) > 0;
         done += count) {
        bound_exactly(job, block, done, values, count);
        bins_count(&job->layout, values, count, job->counts, &left_out);
    }
    mr_count(task, "values", (int64_t)block->count);
    mr_count(task, "nan", left_out.nan);
    mr_count(task, "below_range", left_out.below);
    mr_count(task, "above_range", left_out.above);
}

/* Zeros too, so that empty bins have their rows. */
static void emit_counts(mr_task *task)
{
    histogram *job = mr_state(task);
    for (size_t i = 0; job->is_counting && i < job->layout.count; i++) {
        mr_emit_int(task, mr_bytes_of(&job->layout.edges[i], sizeof(double)), job->counts[i]);
    }
    job->is_counting = false;
}

/* Reads a number that ends at `stop`, and returns what follows that; or NULL. */
static const char *parse_bound(const char *text, char stop, double *bound, long double *integer)
{
    char *end = NULL;
    *bound = strtod(text, &end);
    if (end == text || *end != stop || !isfinite(*bound)) {
        return NULL;
    }
    if (text + strspn(text, "+-0123456789") == end) {
        *integer = strtold(text, NULL);
    }
    return end + 1;
}

static void read_range(mr_job *job, histogram *state, const char *range)
{
    bins *layout = &state->layout;
    const char *high = parse_bound(range, ':', &layout->low, &state->least_integer);
    if (high == NULL || parse_bound(high, '\0', &layout->high, &state->greatest_integer) == NULL ||
        layout->low > layout->high) {
        mr_job_refuse(job, "--range must be LO:HI, two finite numbers in order, not %s", range);
    }
    state->has_range = true;
}

static void free_histogram(void *state)
{
    histogram *job = state;
    free(job->layout.edges);
    free(job->counts);
    free(job);
}

static void setup(mr_job *job)
{
    histogram *state = job_new_state(job, sizeof *state, free_histogram);
    if (state == NULL) {
        return;
    }
    *state = (histogram){.least_integer = -INFINITY, .greatest_integer = INFINITY};
    if (!job_has_option(job, "dataset")) {
        mr_job_refuse(job, "name the dataset to read, such as --dataset /run/energy");
    }
    for (size_t i = 0; mr_job_option_at(job, "dataset", i) != NULL; i++) {
        mr_job_set_dataset(job, mr_job_option_at(job, "dataset", i));
    }
    mr_job_set_raw_values(job, job_has_option(job, "raw"));
    state->layout.count = (size_t)mr_job_int_option(job, "bins", 1, MOST_BINS, 10);

    mr_job *counting = job;
    if (job_has_option(job, "range")) {
        read_range(job, state, mr_job_option(job, "range"));
    } else {
        mr_job_set_map(job, find_extremes);
        counting = mr_job_add_stage(job, "count");
        mr_job_reread_input(counting);
    }
    mr_job_set_types(counting, MR_DOUBLE, MR_INT64);
    mr_job_set_map(counting, count_block);
    mr_job_set_hooks(counting, MR_MAP, NULL, emit_counts);
    mr_job_set_aggregate(counting, MR_SUM);
}

mr_job *histogram_job(void)
{
    mr_job *job = mr_job_new("histogram");
    mr_job_set_help(job, "Count the values of an HDF5 or NetCDF-4 dataset in equal bins.",
                    "mpirun -np 4 millrace histogram --dataset /run/energy --bins 100 runs/\n"
                    "millrace histogram --dataset t --bins 20 --range -5:45 day.h5 -o bins.h5");
    mr_job_add_option(job, "dataset", 0, "PATH", "The dataset to read in each file (required)");
    mr_job_add_option(job, "bins", 0, "N", "Number of bins (default: 10)");
    mr_job_add_option(job, "range", 0, "LO:HI",
                      "The outer edges (default: the least and greatest value)");
    mr_job_add_option(job, "raw", 0, NULL, "Count the stored values: do not mask or unpack them");
    mr_job_set_setup(job, setup);
    return job;
}
