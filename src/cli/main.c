/* mr_main: a job as a whole program. */
#include <millrace/program.h>

#include <stdio.h>

#include "base/file.h"
#include "cli/command_line.h"
#include "cli/engine.h"
#include "cli/rank.h"
#include "job/job.h"
#include "job/machine.h"
#include "result/read/reader.h"

typedef struct program {
    mr_job *job;
    engine *finished;
} program;

static void run_engine(void *context, comm_handle world, rank_status *supervisor, outcome *ending)
{
    program *self = context;
    self->finished = engine_run(self->job, world, supervisor, ending);
}

/* The job does not wait for an attempt that its backup overtook, whose thread may never return. */
static bool clean_up(void *context)
{
    program *self = context;
    if (engine_is_busy(self->finished)) {
        return false;
    }
    engine_free(self->finished);
    mr_job_free(self->job);
    return true;
}

int mr_main(mr_job *job, int argc, char **argv)
{
    failure why = {0};
    if (job == NULL) {
        fail_memory(&why);
        return rank_print_failure(&why);
    }
    file_reserve_standard_streams();
    result_skip_exit_cleanup();
    machine_share_heap_if_limited();
    command_line_parse(job, argc, argv);
    if (command_line_answer(job, argc > 0 ? argv[0] : job->name)) {
        mr_job_free(job);
        return fflush(stdout) == 0 ? MR_OK : MR_FAILED;
    }
    return rank_main(&(rank_program){.name = job->name,
                                     .given = &job->options,
                                     .inputs = &job->inputs,
                                     .is_refused = failure_is_set(&job->error),
                                     .runs_once = job_has_sink(job),
                                     .run = run_engine,
                                     .clean_up = clean_up,
                                     .context = &(program){.job = job}});
}
