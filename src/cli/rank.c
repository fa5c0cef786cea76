#include "cli/rank.h"

#include <stdio.h>
#include <unistd.h>

#include "supervisor/launcher.h"
#include "supervisor/supervisor.h"

int speak_for_all(const failure *why, bool is_speaker)
{
    if (is_speaker && failure_is_set(why)) {
        say("%s", why->message);
    }
    return (int)why->status;
}

typedef struct rank_role {
    comm_handle world; /* COMM_ALONE unless MPI is running */
    bool has_work;
    bool is_speaker;
} rank_role;

/* False if MPI failed. A refusal is left in `why`, with no work. */
static bool join_copies(const rank_duty *duty, rank_role *role, failure *why)
{
    uint32_t ranks = 1;
    copies_relation relation = COPIES_ONE_JOB;
    bool is_first = launcher_is_first_copy(); /* starting MPI alone would make it seem so */
    *role = (rank_role){.world = COMM_ALONE};
    if (launcher_speaks_mpi()) {
        if (!comm_start_mpi(&role->world, &ranks, why) ||
            !copies_compare(duty->command, role->world, ranks, &relation, why)) {
            return false;
        }
        launcher_send_without_delay();
    }
    role->is_speaker = is_first || ranks == 1 || relation != COPIES_ONE_JOB;
    role->has_work = relation != COPIES_CONFLICT && launcher_check_connected(ranks, why);
    if (role->has_work && role->world != COMM_ALONE &&
        (relation == COPIES_SEPARATE_JOBS || duty->needs_one_rank)) {
        comm_end_mpi();
        launcher_disregard();
        role->world = COMM_ALONE;
        role->has_work = role->is_speaker;
    }
    return true;
}

int rank_serve(rank_duty duty, rank_status *supervisor)
{
    outcome ending = {0};
    rank_role role;
    if (!join_copies(&duty, &role, &ending.why)) {
        supervisor_settle(supervisor, MR_FAILED);
        duty.clean_up(duty.context);
        return speak_for_all(&ending.why, true);
    }
    bool uses_mpi = role.world != COMM_ALONE;
    if (role.has_work) {
        duty.take_part(duty.context, role.world, supervisor, &ending);
    }
    bool is_speaker = role.is_speaker || ending.deserted;
    int status = speak_for_all(&ending.why, is_speaker);
    /* A launcher ends every copy once one fails. Ending MPI waits until rank 0 has spoken; after a
     * loss nothing does, so then the status is rank 0's alone to give. */
    if (ending.damaged && !is_speaker) {
        status = MR_OK;
    }
    supervisor_settle(supervisor, status);
    if (uses_mpi && ending.damaged) {
        supervisor_abandon_mpi(supervisor, status);
    }
    bool busy = !duty.clean_up(duty.context);
    counters_free(&ending.totals);
    if (uses_mpi) {
        supervisor_end_mpi(supervisor);
    }
    if (busy) {
        fflush(NULL);
        _exit(status);
    }
    return status;
}
