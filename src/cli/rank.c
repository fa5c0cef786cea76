#include "cli/rank.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/guardian.h"
#include "cli/launcher.h"

int speak_for_all(const failure *why, bool is_speaker)
{
    if (is_speaker && failure_is_set(why)) {
        say("%s", why->message);
    }
    return is_speaker ? (int)why->status : MR_OK;
}

int rank_serve(rank_duty duty, watch *guardian)
{
    outcome ending = {0};
    comm_handle world = COMM_ALONE;
    uint32_t ranks = 1;
    bool uses_mpi = launcher_speaks_mpi();
    bool is_first = launcher_is_first_copy(); /* starting MPI alone would make it seem so */
    if (uses_mpi && !comm_start_mpi(&world, &ranks, &ending.why)) {
        guardian_settle(guardian, MR_FAILED);
        duty.clean_up(duty.context);
        return speak_for_all(&ending.why, true);
    }
    if (uses_mpi) {
        launcher_send_without_delay();
    }
    if (launcher_check_connected(ranks, &ending.why)) {
        duty.take_part(duty.context, world, guardian, &ending);
    }
    bool is_speaker = is_first || ending.deserted;
    int status = speak_for_all(&ending.why, is_speaker);
    guardian_settle(guardian, status);
    if (uses_mpi && ending.damaged) {
        guardian_abandon_mpi(guardian, status);
    }
    bool busy = !duty.clean_up(duty.context);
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
