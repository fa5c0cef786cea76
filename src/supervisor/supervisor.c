#include "supervisor/supervisor.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "supervisor/child.h"
#include "supervisor/child_exit.h"
#include "supervisor/launcher.h"
#include "supervisor/mpich.h"
#include "supervisor/open_mpi.h"
#include "supervisor/pmix.h"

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

static _Noreturn void supervise(monitor *self)
{
    int status = child_exit_handle(self, monitor_wait_for_rank(self));
    pid_t keeper = self->shared->socket_keeper;
    if (keeper > 0 && kill(keeper, SIGKILL) == 0) {
        child_wait(keeper);
    }
    if (status != MR_OK && atomic_load(&self->shared->stage) != RANK_FINALIZED) {
        mpich_abort_launch(status);
    } else if (self->shared->skips_exit_handlers) {
        mpich_detach();
    }
    _exit(status);
}

static bool fork_rank(const options *given, double timeout, rank_status *shared, failure *why)
{
    monitor self = {.given = given, .shared = shared, .timeout = timeout, .launcher = getppid()};
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &self.sleep_mask);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, no child could be waited for */
    fflush(NULL);
    pid_t parent = getpid();
    self.child = fork();
    bool ok = self.child >= 0 || fail_errno(why, "cannot start a process");
    if (self.child > 0) {
        supervise(&self);
    }
    if (ok) {
        child_die_with_parent(parent);
    }
    if (ok && launcher_speaks_mpi() && comm_open_mpi_version() > 0 &&
        !open_mpi_needs_no_network()) {
        shared->socket_keeper = open_mpi_sockets_start(shared);
    }
    sigprocmask(SIG_SETMASK, &self.sleep_mask, NULL);
    return ok;
}

rank_status *supervisor_start(const options *given, double worker_timeout, failure *why)
{
    rank_status *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail_memory(why);
        return NULL;
    }
    monitor_catch_signals(shared);
    shared->is_supervised = !is_being_debugged();
    return !shared->is_supervised || fork_rank(given, worker_timeout, shared, why) ? shared : NULL;
}

void supervisor_set_exit_status(rank_status *shared, int status)
{
    shared->status = status;
    atomic_store(&shared->stage, launcher_speaks_mpi() ? RANK_JOB_ENDED : RANK_FINALIZED);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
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
    atomic_store(&shared->stage, RANK_FINALIZING);
    if (shared->is_supervised && !shared->must_abort && pmix_detach()) {
        /* It may be this rank that was declared lost. */
        rank_status_write_note(shared, DEPARTED_SUFFIX, "");
        atomic_store(&shared->stage, RANK_FINALIZED);
        _exit(status);
    }
    shared->must_abort |= shared->rank == 0;
    /* Rank 0 must not be cut short, and its last lines must get through the launcher. */
    clock_sleep(shared->rank == 0 || status != MR_OK ? MONITOR_POLL_SECONDS : 1e9);
    comm_abort_mpi(status);
}
