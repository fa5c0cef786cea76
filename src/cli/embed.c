/* mr_run, the entry point for a program that owns MPI, and the rest of millrace/host.h. */
#include <millrace/host.h>

#include "cli/engine.h"
#include "job/job.h"

void mr_job_set_source(mr_job *job, mr_hook_fn *source)
{
    if (job != NULL) {
        job->root->source = source;
    }
}

void mr_job_set_sink(mr_job *job, mr_row_fn *sink)
{
    if (job != NULL) {
        job->root->sink = sink;
        job->root->batch_sink = NULL;
    }
}

void mr_job_set_batch_sink(mr_job *job, mr_batch_fn *sink)
{
    if (job != NULL) {
        job->root->sink = NULL;
        job->root->batch_sink = sink;
    }
}

mr_status mr_run_on_handle(mr_job *job, int64_t fortran_communicator)
{
    rank_status unread = {0};
    outcome ending = {0};
    engine_free(engine_run(job, fortran_communicator, &unread, &ending));
    if (job == NULL) {
        counters_free(&ending.totals);
        return ending.why.status;
    }
    counters_free(&job->latest_run.totals);
    job->latest_run = (run_record){ending.why, ending.totals, ending.damaged};
    return ending.why.status;
}

int64_t mr_job_counter(const mr_job *job, const char *name)
{
    return job != NULL ? counters_get(&job->root->latest_run.totals, name) : 0;
}

bool mr_job_left_mpi_damaged(const mr_job *job)
{
    return job != NULL && job->root->latest_run.damaged;
}
