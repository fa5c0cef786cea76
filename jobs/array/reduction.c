#include "array/reduction.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "setup.h"
#include "table/column_list.h"

static bool is_cosine(const char *weights)
{
    return strncasecmp(weights, "cos(", 4) == 0 && weights[strlen(weights) - 1] == ')';
}

void reduction_set_up(mr_job *job)
{
    if (!job_has_option(job, "dataset") || mr_job_option_at(job, "dataset", 1) != NULL) {
        mr_job_refuse(job, "name one variable to reduce, such as --dataset tas");
        return;
    }
    if (!job_has_option(job, "over") && !job_has_option(job, "by")) {
        mr_job_refuse(job, "name the dimensions to reduce, such as --over time or --over all");
    }
    if (mr_job_option_at(job, "by", 1) != NULL || mr_job_option_at(job, "weights", 1) != NULL) {
        mr_job_refuse(job, "--by and --weights may each be given only once");
    }
    mr_job_add_dataset(job, mr_job_option(job, "dataset"));
    const char *weights = mr_job_option(job, "weights");
    if (weights != NULL) {
        char *name =
            is_cosine(weights) ? strndup(weights + 4, strlen(weights) - 5) : strdup(weights);
        if (name == NULL) {
            mr_job_fail(job, "out of memory");
            return;
        }
        mr_job_add_dataset(job, name);
        free(name);
    }
    mr_job_set_raw_values(job, job_has_option(job, "raw"));
    mr_job_join_datasets(job);
    mr_job_allow_partial_rows(job);
}

static bool refuse_dimension(mr_job *job, const mr_variable *input, const char *name)
{
    char known[1024] = "none";
    for (size_t i = 0, used = 0; i < input->dimensions && used < sizeof known; i++) {
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i > 0 ? ", " : "",
                                 input->dimension_names[i]);
    }
    mr_job_refuse(job, "--over: %s has no dimension \"%s\"; it has %s", input->name, name, known);
    return false;
}

static bool choose_axes(reduction *plan, mr_job *job, const mr_variable *input)
{
    if (input->dimensions > MOST_AXES) {
        mr_job_refuse(job, "%s has more than %d dimensions", input->name, MOST_AXES);
        return false;
    }
    plan->axes = input->dimensions;
    column_list over = {0};
    bool ok = column_list_parse(job, &over, "over");
    for (size_t i = 0; ok && i < over.count; i++) {
        int axis = mr_variable_axis(input, over.names[i]);
        const mr_variable *times = mr_variable_time(input);
        if (axis < 0 && strcasecmp(over.names[i], "time") == 0 && times != NULL &&
            times->dimensions == 1) {
            axis = mr_variable_axis(input, times->dimension_names[0]);
        }
        if (axis >= 0) {
            plan->is_reduced[axis] = true;
        } else if (strcasecmp(over.names[i], "all") == 0) {
            memset(plan->is_reduced, true, sizeof plan->is_reduced);
        } else {
            ok = refuse_dimension(job, input, over.names[i]);
        }
    }
    column_list_free(&over);
    const char *by = mr_job_option(job, "by");
    if (!ok || by == NULL) {
        return ok;
    }
    if (!time_groups_find(&plan->groups, job, input, by)) {
        return false;
    }
    plan->is_reduced[plan->groups.axis] = true;
    int same_name = mr_variable_axis(input, plan->groups.labels.name);
    if (same_name >= 0 && !plan->is_reduced[same_name]) {
        mr_job_refuse(job, "--by: %s has a dimension %s already", input->name,
                      plan->groups.labels.name);
        return false;
    }
    return true;
}

static bool check_weights(reduction *plan, mr_job *job, const mr_variable *input)
{
    const mr_variable *weights = mr_job_variable(job, 1);
    plan->has_weights = weights != NULL;
    if (weights == NULL) {
        return true;
    }
    plan->weighs_by_latitude = is_cosine(mr_job_option(job, "weights"));
    const char *units = mr_variable_text(weights, "units");
    if (plan->weighs_by_latitude && units != NULL && strncasecmp(units, "deg", 3) != 0) {
        mr_job_refuse(job, "--weights cos(%s) needs degrees, not %s", weights->name, units);
        return false;
    }
    if (weights->dimensions > input->dimensions) {
        mr_job_refuse(job, "--weights %s has a dimension that %s lacks", weights->name,
                      input->name);
        return false;
    }
    return true;
}

/* The groups take the place of time. Returns how many dimensions are left. */
static unsigned lay_out_cells(reduction *plan, const mr_variable *input)
{
    unsigned count = 0;
    unsigned axis_of[MOST_AXES];
    for (unsigned axis = 0; axis < plan->axes; axis++) {
        bool is_grouped = plan->groups.of_step != NULL && axis == plan->groups.axis;
        if (is_grouped || !plan->is_reduced[axis]) {
            plan->dimension_names[count] =
                is_grouped ? plan->groups.labels.name : input->dimension_names[axis];
            plan->shape[count] = is_grouped ? plan->groups.count : input->shape[axis];
            axis_of[count++] = axis;
        }
    }
    plan->cells = 1;
    for (unsigned i = count; i-- > 0;) {
        plan->cell_strides[axis_of[i]] = plan->cells;
        plan->cells *= plan->shape[i];
    }
    return count;
}

static bool describe_grid(reduction *plan, const mr_variable *input, mr_variable *grid)
{
    plan->coordinates = calloc(input->coordinate_count + 1, sizeof *plan->coordinates);
    if (plan->coordinates == NULL) {
        return false;
    }
    const char *added = plan->groups.labels.name;
    size_t count = 0;
    if (added != NULL) {
        plan->coordinates[count++] = plan->groups.labels;
    }
    for (size_t i = 0; i < input->coordinate_count; i++) {
        if (added == NULL || strcmp(input->coordinates[i].name, added) != 0) {
            plan->coordinates[count++] = input->coordinates[i];
        }
    }
    *grid = (mr_variable){.dimensions = lay_out_cells(plan, input),
                          .dimension_names = plan->dimension_names,
                          .shape = plan->shape,
                          .coordinates = plan->coordinates,
                          .coordinate_count = count};
    return true;
}

static bool is_one_of(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

/* Keeps the attributes that are still true of the function's values. */
static size_t choose_attributes(const reduction *plan, const mr_variable *input,
                                const char *function, mr_attribute *kept)
{
    bool is_same_quantity = !is_one_of(function, "count", "sum") && strcmp(function, "std") != 0;
    size_t count = 0;
    for (size_t i = 0; i < input->attribute_count && count < MOST_ATTRIBUTES; i++) {
        const char *name = input->attributes[i].name;
        bool is_units = strcmp(name, "units") == 0;
        if (is_units && plan->sum_units != NULL && strcmp(function, "sum") == 0) {
            kept[count++] = (mr_attribute){name, MR_STRING, (const void *)&plan->sum_units, 1};
        } else if ((is_units && strcmp(function, "count") != 0) ||
                   (is_same_quantity && is_one_of(name, "standard_name", "long_name")) ||
                   strcmp(name, "grid_mapping") == 0) {
            kept[count++] = input->attributes[i];
        }
    }
    return count;
}

static void need_statistic(reduction *plan, const statistic *needed)
{
    for (size_t i = 0; i < plan->statistic_count; i++) {
        if (plan->statistics[i] == needed) {
            return;
        }
    }
    plan->statistics[plan->statistic_count++] = needed;
    plan->state_size += needed->size;
}

/* `arrays` has room for MOST_FUNCTIONS, each a copy of the grid. */
static bool add_function(reduction *plan, mr_job *job, const char *function, mr_variable *arrays)
{
    const mr_variable *input = mr_job_variable(job, 0);
    mr_element weights = plan->has_weights ? mr_job_variable(job, 1)->element : (mr_element)0;
    cell_function found;
    if (!cell_function_find(function, input, weights, &found)) {
        mr_job_refuse(job, "--agg takes mean, std, min, max, sum and count, not \"%s\"", function);
        return false;
    }
    size_t at = plan->function_count;
    for (size_t i = 0; i < at; i++) {
        if (plan->functions[i].finish == found.finish) {
            return true;
        }
    }
    char *name = NULL;
    if (asprintf(&name, "%s_%s", input->name, function) < 0) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    plan->functions[plan->function_count++] = found;
    need_statistic(plan, found.source);
    arrays[at].name = plan->names[at] = name;
    arrays[at].element = found.element;
    arrays[at].masked = !is_one_of(function, "count", "sum");
    arrays[at].attributes = plan->attributes[at];
    arrays[at].attribute_count = choose_attributes(plan, input, function, plan->attributes[at]);
    return true;
}

static bool multiply_units(reduction *plan, const mr_job *job)
{
    const char *units = mr_variable_text(mr_job_variable(job, 0), "units");
    const char *others = plan->has_weights && !plan->weighs_by_latitude
                             ? mr_variable_text(mr_job_variable(job, 1), "units")
                             : NULL;
    char *product = NULL;
    if (units != NULL && others != NULL && !is_one_of(others, "1", "") &&
        asprintf(&product, "%s %s", units, others) < 0) {
        return false;
    }
    plan->sum_units = product;
    return true;
}

bool reduction_bind(reduction *plan, mr_job *job)
{
    const mr_variable *input = mr_job_variable(job, 0);
    if (!choose_axes(plan, job, input) || !check_weights(plan, job, input)) {
        return false;
    }
    mr_variable arrays[MOST_FUNCTIONS];
    if (!describe_grid(plan, input, &arrays[0]) || !multiply_units(plan, job)) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    for (size_t i = 1; i < MOST_FUNCTIONS; i++) {
        arrays[i] = arrays[0];
    }
    column_list functions = {0};
    bool ok = job_has_option(job, "agg") ? column_list_parse(job, &functions, "agg")
                                         : column_list_add(job, &functions, "mean");
    for (size_t i = 0; ok && i < functions.count; i++) {
        for (char *letter = (char *)functions.names[i]; *letter != '\0'; letter++) {
            *letter = (char)tolower((unsigned char)*letter);
        }
        ok = add_function(plan, job, functions.names[i], arrays);
    }
    column_list_free(&functions);
    if (ok) {
        mr_job_set_arrays(job, arrays, plan->function_count);
    }
    return ok;
}

void reduction_free(reduction *plan)
{
    time_groups_free(&plan->groups);
    free(plan->coordinates);
    free(plan->sum_units);
    for (size_t i = 0; i < plan->function_count; i++) {
        free(plan->names[i]);
    }
    *plan = (reduction){0};
}
