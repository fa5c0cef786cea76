#include "supervisor/supervisor.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/clock.h"
#include "base/file.h"
#include "comm/comm.h"
#include "supervisor/child_exit.h"
#include "supervisor/launcher.h"
#include "supervisor/socket_keeper.h"

static bool is_being_debugged(void)
{
    static const char FIELD[] = "TracerPid:\t";
    failure ignored = {0};
    buffer status = {0};
    file_load("/proc/self/status", &status, &ignored);
    buffer_append(&status, "", 1);
    const char *field = status.failed ? NULL : strstr(status.data, FIELD);
    bool traced = field != NULL && field[strlen(FIELD)] != '0';
    buffer_free(&status);
    return traced;
}

static _Noreturn void guard(vigil *self)
{
    int status = aftermath_settle(self, vigil_wait_for_rank(self));
    socket_keeper_end(self->shared->socket_keeper);
    _exit(status);
}

static bool split_in_two(const options *given, rank_status *shared, failure *why)
{
    vigil self = {.given = given,
                  .shared = shared,
                  .launcher = getppid(),
                  .errors = relay_open(launcher_speaks_mpi())};
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &self.while_asleep);
    vigil_handle(SIGCHLD, SIG_DFL); /* were it ignored, no child could be waited for */
    fflush(NULL);
    pid_t parent = getpid();
    self.child = fork();
    bool ok = self.child >= 0 || fail_errno(why, "cannot start a process");
    relay_connect(&self.errors, self.child == 0);
    if (self.child > 0) {
        guard(&self);
    }
#ifdef __linux__
    if (ok && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
        _exit(MR_FAILED);
    }
#endif
    if (ok && launcher_speaks_mpi() && !comm_needs_no_network()) {
        shared->socket_keeper = socket_keeper_start(shared);
    }
    sigprocmask(SIG_SETMASK, &self.while_asleep, NULL);
    return ok;
}

rank_status *supervisor_start(const options *given, failure *why)
{
    rank_status *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail_memory(why);
        return NULL;
    }
    vigil_catch_signals(shared);
    shared->is_supervised = !is_being_debugged();
    return !shared->is_supervised || split_in_two(given, shared, why) ? shared : NULL;
}

void supervisor_settle(rank_status *shared, int status)
{
    shared->status = status;
    atomic_store(&shared->stage, launcher_speaks_mpi() ? RANK_JOB_ENDED : RANK_FINALIZED);
    vigil_handle(SIGTERM, SIG_DFL);
    vigil_handle(SIGINT, SIG_DFL);
}

void supervisor_end_mpi(rank_status *shared)
{
    atomic_store(&shared->stage, RANK_FINALIZING);
    comm_end_mpi();
    atomic_store(&shared->stage, RANK_FINALIZED);
}

_Noreturn void supervisor_abandon_mpi(rank_status *shared, int status)
{
    fflush(NULL);
    if (shared->is_supervised && !shared->must_abort) {
        atomic_store(&shared->stage, RANK_FINALIZING);
        if (comm_sign_off()) {
            rank_status_write_note(shared, DEPARTED_SUFFIX,
                                   ""); /* in case it is this rank that was given up */
            atomic_store(&shared->stage, RANK_FINALIZED);
        }
        _exit(status);
    }
    /* Rank 0 must not be cut short, and its last words must get through the relay. */
    clock_sleep(shared->rank == 0 || status != MR_OK ? VIGIL_NAP_SECONDS : 1e9);
    comm_abort_mpi(status);
}
