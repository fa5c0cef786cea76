/* mr_main: a job as a whole program. */
#include <millrace/program.h>

#include <stdio.h>
#include <unistd.h>

#include "cli/command_line.h"
#include "cli/guardian.h"
#include "cli/launcher.h"
#include "engine/engine.h"
#include "job/job.h"
#include "result/reader.h"

/* A launcher ends every copy once one fails, so only the one that speaks may fail. */
static int speak_for_all(const failure *why, bool is_speaker)
{
    if (is_speaker && failure_is_set(why)) {
        say("%s", why->message);
    }
    return is_speaker ? (int)why->status : MR_OK;
}

static int run(mr_job *job, watch *guardian)
{
    outcome ending = {0};
    comm_handle world = COMM_ALONE;
    uint32_t ranks = 1;
    bool uses_mpi = launcher_speaks_mpi();
    bool is_first = launcher_is_first_copy(); /* starting MPI alone would make it seem so */
    if (uses_mpi && !comm_start_mpi(&world, &ranks, &ending.why)) {
        guardian_settle(guardian, MR_FAILED);
        mr_job_free(job);
        return speak_for_all(&ending.why, true);
    }
    engine *finished = launcher_check_connected(ranks, &ending.why)
                           ? engine_run(job, world, guardian, &ending)
                           : NULL;
    bool is_speaker = is_first || ending.deserted;
    int status = speak_for_all(&ending.why, is_speaker);
    guardian_settle(guardian, status);
    if (uses_mpi && ending.damaged) {
        guardian_abandon_mpi(guardian, status);
    }
    /* The job does not wait for the loser of a race, whose thread may never return. */
    bool busy = engine_is_busy(finished);
    if (!busy) {
        engine_free(finished);
        mr_job_free(job);
    }
    counters_free(&ending.totals);
    if (uses_mpi) {
        guardian_end_mpi(guardian);
    }
    if (busy) {
        fflush(NULL);
        _exit(status);
    }
    return status;
}

int mr_main(mr_job *job, int argc, char **argv)
{
    failure why = {0};
    if (job == NULL) {
        fail_memory(&why);
        return speak_for_all(&why, true);
    }
    result_skip_exit_cleanup();
    command_line_parse(job, argc, argv);
    if (command_line_answer(job, argc > 0 ? argv[0] : job->name)) {
        mr_job_free(job);
        return fflush(stdout) == 0 ? MR_OK : MR_FAILED;
    }
    watch *guardian = guardian_start(job, &why);
    if (guardian == NULL) {
        mr_job_free(job);
        return speak_for_all(&why, true);
    }
    return run(job, guardian);
}
