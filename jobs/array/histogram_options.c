#include "array/histogram_options.h"

#include <math.h>
#include <stdlib.h>

#include "setup.h"
#include "table/column_list.h"

enum {
    MOST_BINS = 1 << 26
};

/* A count may end in K or M. */
static bool parse_count(const char *text, size_t *count)
{
    char *end = NULL;
    double number = strtod(text, &end);
    const char *unit = *end != '\0' ? strchr("KkMm", *end) : NULL;
    number *= unit == NULL ? 1 : *unit == 'K' || *unit == 'k' ? 1 << 10 : 1 << 20;
    bool ok =
        end[unit != NULL] == '\0' && number >= 1 && number <= MOST_BINS && number == floor(number);
    *count = ok ? (size_t)number : 0;
    return ok;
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

static bool parse_range(const char *range, histogram_axis *axis)
{
    bins *layout = &axis->layout;
    axis->has_range = strcmp(range, "auto") != 0;
    if (!axis->has_range) {
        return true;
    }
    const char *high = parse_bound(range, ':', &layout->low, &axis->least_integer);
    return high != NULL &&
           parse_bound(high, '\0', &layout->high, &axis->greatest_integer) != NULL &&
           layout->low <= layout->high;
}

static bool read_axes(mr_job *job, const column_list *counts, const column_list *ranges,
                      size_t axis_count, histogram_axis *axes)
{
    if ((counts->count > 1 && counts->count != axis_count) ||
        (ranges->count > 1 && ranges->count != axis_count) || axis_count > MOST_POINT_AXES) {
        mr_job_refuse(job,
                      "the histogram has %zu dimension%s (at most %d), so --bins and --range each "
                      "take one value, or one for each dimension",
                      axis_count, axis_count == 1 ? "" : "s", MOST_POINT_AXES);
        return false;
    }
    for (size_t i = 0; i < axis_count; i++) {
        axes[i] = (histogram_axis){.least_integer = -INFINITY, .greatest_integer = INFINITY};
        const char *count = counts->count > 0 ? counts->names[i % counts->count] : "10";
        const char *range = ranges->count > 0 ? ranges->names[i % ranges->count] : "auto";
        if (!parse_count(count, &axes[i].layout.count)) {
            mr_job_refuse(job, "--bins takes whole numbers from 1 to %d, not %s", MOST_BINS, count);
            return false;
        }
        if (!parse_range(range, &axes[i])) {
            mr_job_refuse(job, "--range must be LO:HI, two finite numbers in order, not %s", range);
            return false;
        }
    }
    return true;
}

/* Of the option's last use, as for any other that takes one value. */
static bool read_list(mr_job *job, column_list *list, const char *option)
{
    bool ok = true;
    for (const char *text = mr_job_option(job, option); ok && text != NULL;) {
        ok = column_list_read(job, list, option, &text, ",");
        text = ok && *text == ',' ? text + 1 : NULL;
    }
    return ok;
}

/* Returns how many it asked for, apart from the weights. */
static size_t ask_for_input(mr_job *job)
{
    const char *weights = mr_job_option(job, "weights");
    size_t count = 0;
    if (job_has_option(job, "column")) {
        column_list columns = {0};
        bool ok = true;
        for (const char *name; ok && (name = mr_job_option_at(job, "column", count)) != NULL;
             count++) {
            ok = column_list_add(job, &columns, name);
        }
        if (ok && (weights == NULL || column_list_add(job, &columns, weights))) {
            mr_job_use_columns(job, 0, columns.names, columns.count);
        }
        column_list_free(&columns);
        return count;
    }
    if (job_has_option(job, "where")) {
        mr_job_refuse(job, "--where needs --column, which reads the datasets as a table");
    }
    for (const char *path; (path = mr_job_option_at(job, "dataset", count)) != NULL; count++) {
        mr_job_add_dataset(job, path);
    }
    if (weights != NULL) {
        mr_job_add_dataset(job, weights);
    }
    mr_job_set_raw_values(job, job_has_option(job, "raw"));
    return count;
}

bool histogram_read_options(mr_job *job, points *input, histogram_axis *axes)
{
    size_t sources = ask_for_input(job);
    if (sources == 0) {
        mr_job_refuse(job, "name the dataset to read, such as --dataset /run/energy, or a table's "
                           "--column");
        return false;
    }
    column_list counts = {0};
    column_list ranges = {0};
    bool ok = read_list(job, &counts, "bins") && read_list(job, &ranges, "range");
    bool reads_datasets = !job_has_option(job, "column");
    input->from_rows = reads_datasets && sources == 1 && counts.count > 1;
    input->axes = input->from_rows ? counts.count : sources;
    input->has_weights = job_has_option(job, "weights");
    ok = ok && read_axes(job, &counts, &ranges, input->axes, axes);
    if (reads_datasets && !input->from_rows) {
        mr_job_allow_partial_rows(job);
    }
    column_list_free(&counts);
    column_list_free(&ranges);
    return ok;
}
