/* The functions of millrace/arrays.h by which a job asks for datasets and learns of them. */
#include "job/job.h"

#include "record/variable.h"

void mr_job_set_dataset(mr_job *job, const char *path)
{
    if (job == NULL) {
        return;
    }
    string_list *names = &job->arrays.datasets;
    if (job->arrays.were_run || path == NULL) {
        string_list_free(names);
    }
    job->arrays.were_run = false;
    if (path != NULL && names->count == 0) {
        string_list_add(names, path, &job->root->error);
    } else if (path != NULL && strcmp(path, names->items[0]) != 0) {
        refuse(&job->root->error, "this job reads one dataset, but is given both %s and %s",
               names->items[0], path);
    }
}

void mr_job_add_dataset(mr_job *job, const char *path)
{
    if (job != NULL && path == NULL) {
        fail(&job->root->error, "mr_job_add_dataset needs a path");
    } else if (job != NULL) {
        string_list_add(&job->root->arrays.datasets, path, &job->root->error);
    }
}

void mr_job_set_raw_values(mr_job *job, bool raw)
{
    if (job != NULL) {
        job->root->arrays.raw_values = raw;
    }
}

void mr_job_allow_partial_rows(mr_job *job)
{
    if (job != NULL) {
        job->root->arrays.allows_partial_rows = true;
    }
}

void mr_job_prefer_series(mr_job *job, bool prefer)
{
    if (job != NULL) {
        job->root->arrays.prefers_series = prefer;
    }
}

void mr_job_join_datasets(mr_job *job)
{
    if (job != NULL) {
        job->root->arrays.joins_files = true;
    }
}

const mr_variable *mr_job_variable(const mr_job *job, size_t dataset)
{
    const job_arrays *arrays = job != NULL ? &job->root->arrays : NULL;
    return arrays != NULL && dataset < arrays->joined_count ? &arrays->joined[dataset] : NULL;
}

bool job_bind_arrays(mr_job *job, mr_bytes encoded, failure *why)
{
    job_arrays *arrays = &job->arrays;
    arena_free(&arrays->memory);
    cursor in = cursor_over(encoded);
    size_t count = cursor_count(&in);
    arrays->joined = arena_allocate(&arrays->memory, count, sizeof *arrays->joined);
    for (size_t i = 0; arrays->joined != NULL && i < count; i++) {
        arrays->joined[i] = variable_decode(&in, &arrays->memory);
    }
    bool ok =
        cursor_check(&in, "the joined array", why) && (!arrays->memory.failed || fail_memory(why));
    arrays->joined_count = ok ? count : 0;
    if (ok && arrays->over.count > 0) {
        job_bind_aggregate_over(job);
    }
    return ok;
}
