#include "cli/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "front/front.h"
#include "job/settings.h"
#include "supervisor/copies.h"
#include "supervisor/front_link.h"
#include "supervisor/launcher.h"
#include "supervisor/runtime.h"
#include "supervisor/supervisor.h"
#include "supervisor/ucx.h"

int rank_print_failure(const failure *why)
{
    if (failure_is_set(why)) {
        say("%s", why->message);
    }
    return (int)why->status;
}

typedef struct rank_role {
    comm_handle world; /* COMM_ALONE unless MPI is running */
    bool has_work;
    bool prints_outcome;
} rank_role;

static bool compare_commands(const rank_program *program, comm_handle world, uint32_t ranks,
                             copies_relation *relation, failure *why)
{
    command_digest mine = copies_digest(program->name, program->given, program->inputs);
    command_digest *all = array_new(ranks, sizeof *all, why);
    bool ok = all != NULL && comm_allgather(world, &mine, sizeof mine, all, why);
    if (ok) {
        *relation = copies_compare(all, ranks, why);
    }
    free(all);
    return ok;
}

/* False if MPI failed. A refusal is left in `why`, with no work. */
static bool join_copies(const rank_program *program, rank_role *role, failure *why)
{
    uint32_t ranks = 1;
    copies_relation relation = COPIES_ONE_JOB;
    bool is_first = launcher_is_first_copy(); /* starting MPI alone would make it seem so */
    *role = (rank_role){.world = COMM_ALONE};
    if (launcher_speaks_mpi() && (!runtime_start(&role->world, &ranks, why) ||
                                  !compare_commands(program, role->world, ranks, &relation, why))) {
        return false;
    }
    if (!front_link_open(ranks, why)) {
        return false;
    }
    role->prints_outcome = is_first || ranks == 1 || relation != COPIES_ONE_JOB;
    role->has_work = relation != COPIES_CONFLICT && launcher_check_connected(ranks, why);
    if (role->has_work && role->world != COMM_ALONE &&
        (relation == COPIES_SEPARATE_JOBS || program->needs_one_rank)) {
        comm_end_mpi();
        launcher_ignore();
        role->world = COMM_ALONE;
        role->has_work = role->prints_outcome;
    }
    return true;
}

/* Under a front process, a rank's status only tells the launcher whether to end the others. */
static int report_outcome(const outcome *ending, bool prints)
{
    if (front_link_folder() != NULL) {
        if (ending->coordinator_lost) {
            front_link_allow_relaunch();
        }
        front_link_send_outcome(&ending->why);
        return ending->coordinator_lost ? MR_FAILED : MR_OK;
    }
    /* A launcher ends every copy once one fails. MPI_Finalize waits until rank 0 has printed; after
     * a loss nothing does, so then the other ranks exit with success. */
    if (prints || ending->coordinator_lost) {
        return rank_print_failure(&ending->why);
    }
    return ending->damaged ? MR_OK : (int)ending->why.status;
}

static int run_rank(const rank_program *program, front_dir *copies)
{
    outcome ending = {0};
    double timeout = 0;
    settings_read_worker_timeout(program->given, &timeout, &(failure){0}); /* the job refuses it */
    rank_status *supervisor = supervisor_start(program->given, timeout, &ending.why);
    rank_role role;
    if (supervisor == NULL || !join_copies(program, &role, &ending.why)) {
        if (supervisor != NULL) {
            supervisor_set_exit_status(supervisor, MR_FAILED);
        }
        program->clean_up(program->context);
        if (front_link_folder() == NULL) {
            return rank_print_failure(&ending.why);
        }
        front_link_send_outcome(&ending.why);
        return MR_FAILED;
    }
    bool uses_mpi = role.world != COMM_ALONE;
    if (role.has_work) {
        program->run(program->context, role.world, supervisor, &ending);
    }
    front_dir_close(copies);
    if (atomic_load(&supervisor->stop.signal) != 0) {
        /* A commit sees it before the master does. */
        front_link_record_signal(atomic_load(&supervisor->stop.signal));
    }
    int status = report_outcome(&ending, role.prints_outcome);
    supervisor_set_exit_status(supervisor, status);
    if (uses_mpi && ending.damaged) {
        supervisor_abandon_mpi(supervisor, status);
    }
    bool busy = !program->clean_up(program->context);
    counters_free(&ending.totals);
    if (uses_mpi) {
        supervisor_end_mpi(supervisor);
    }
    if (busy) {
        supervisor->skips_exit_handlers = true;
        fflush(NULL);
        _exit(status);
    }
    return status;
}

int rank_main(const rank_program *program)
{
    const front_job job = {program->given, program->inputs, program->runs_once};
    ucx_configure();
    const char *ranks = front_wanted_ranks(program->given);
    failure why = {0};
    front_dir copies = {0};
    if (!program->is_refused && ranks != NULL) {
        front_run(&job, ranks, &why);
    } else if (program->is_refused || front_prepare_rank(&job, &copies, &why)) {
        int status = run_rank(program, &copies);
        if (front_link_exists()) {
            exit(status); /* what the program does next is for the front process to do, once */
        }
        return status;
    }
    front_dir_close(&copies);
    program->clean_up(program->context);
    return rank_print_failure(&why);
}
