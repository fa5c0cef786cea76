/* The setters of millrace/array_results.h. */
#include "job/job.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/variable.h"

#define TILE_FIELD ((mr_field){.name = "_tile", .type = MR_INT64})

void mr_job_set_arrays(mr_job *job, const mr_variable *arrays, size_t count)
{
    if (job == NULL || !array_set_make(&job->result_arrays, arrays, count, &job->root->error)) {
        return;
    }
    size_t tiled = job->result_arrays.tiled;
    mr_field *fields = array_new(1 + tiled, sizeof *fields, &job->root->error);
    if (fields == NULL) {
        return;
    }
    fields[0] = TILE_FIELD;
    for (size_t i = 0; i < tiled; i++) {
        fields[1 + i] =
            (mr_field){.name = arrays[i].name,
                       .type = element_is_integer(arrays[i].element) ? MR_INT64 : MR_DOUBLE,
                       .length = MR_TILE};
    }
    mr_job_set_result_schema(job, &(mr_schema){fields, 1 + tiled, 1});
    free(fields);
}

void mr_job_aggregate_cells(mr_job *job, const mr_aggregate *functions)
{
    if (job == NULL) {
        return;
    }
    if (job->result_arrays.count == 0) {
        fail(&job->root->error, "mr_job_aggregate_cells must follow mr_job_set_arrays");
        return;
    }
    /* The aggregated rows are the tiles. */
    free(job->result_schema);
    job->result_schema = NULL;
    job->has_result_types = false;
    mr_field fields[] = {TILE_FIELD, {.name = "cells", .type = MR_DOUBLE, .length = MR_TILE}};
    mr_job_set_schema(job, &(mr_schema){fields, COUNT_OF(fields), 1});
    mr_job_skip_nan(job);
    for (size_t i = 0; i < job->result_arrays.tiled; i++) {
        if (functions[i] == MR_FIRST || functions[i] == MR_LAST) {
            fail(&job->root->error, "cells have no MR_FIRST or MR_LAST");
        }
        job->result_arrays.items[i].masked = functions[i] != MR_COUNT;
        mr_job_add_aggregate(job, functions[i], 1, job->result_arrays.items[i].name);
    }
}

void mr_job_aggregate_over(mr_job *job, const char *dimension, mr_aggregate function)
{
    if (job == NULL) {
        return;
    }
    if (dimension == NULL || job != job->root) {
        fail(&job->root->error, "mr_job_aggregate_over needs a dimension, and the first stage");
        return;
    }
    string_list_free(&job->arrays.over);
    string_list_add(&job->arrays.over, dimension, &job->error);
    job->arrays.function = function;
    mr_job_join_datasets(job);
}

void job_bind_aggregate_over(mr_job *job)
{
    job_arrays *arrays = &job->arrays;
    mr_variable result = arrays->joined[0];
    int over = mr_variable_axis(&result, arrays->over.items[0]);
    if (over < 0) {
        refuse(&job->error, "%s has no dimension \"%s\"", result.name, arrays->over.items[0]);
        return;
    }
    result.dimensions--;
    const char **names =
        (const char **)arena_allocate(&arrays->memory, MOST_DIMENSIONS, sizeof *names);
    uint64_t *shape = arena_allocate(&arrays->memory, MOST_DIMENSIONS, sizeof *shape);
    if (arrays->memory.failed) {
        fail_memory(&job->error);
        return;
    }
    for (unsigned i = 0; i < result.dimensions; i++) {
        names[i] = result.dimension_names[i + (i >= (unsigned)over)];
        shape[i] = result.shape[i + (i >= (unsigned)over)];
    }
    result.dimension_names = names;
    result.shape = shape;
    result.element = arrays->function == MR_COUNT ? MR_I64 : MR_F64;
    result.attribute_count = arrays->function == MR_COUNT ? 0 : result.attribute_count;
    mr_job_set_arrays(job, &result, 1);
    mr_job_aggregate_cells(job, &arrays->function);
}

void mr_job_set_commit_hook(mr_job *job, mr_hook_fn *hook)
{
    if (job != NULL) {
        job->root->commit_hook = hook;
    }
}
