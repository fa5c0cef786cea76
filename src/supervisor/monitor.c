#include "supervisor/monitor.h"

#include <math.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "supervisor/launcher.h"

/* How long a rank that was told to end may take, as in a long commit. */
#define TERMINATE_SECONDS 5.0

static const int CAUGHT_SIGNALS[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP, SIGCONT};

/* A handler can reach nothing but globals. They are the process's, which mr_main has taken over. */
static rank_status *signalled_rank;
static volatile sig_atomic_t terminating_signal;

static void on_signal(int number)
{
    interrupt_record(&signalled_rank->stop, number);
    if (number == SIGCHLD || number == SIGCONT) {
        return;
    }
    if (number != SIGUSR1) {
        terminating_signal = number;
    }
    atomic_store(&signalled_rank->signal, terminating_signal != 0 ? terminating_signal : number);
}

/* SIGHUP stays ignored under nohup. */
static void catch_signal(int number)
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 &&
        (before.sa_handler != SIG_IGN || number != SIGHUP)) {
        sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
    }
}

void monitor_catch_signals(rank_status *shared)
{
    signalled_rank = shared;
    for (size_t i = 0; i < COUNT_OF(CAUGHT_SIGNALS); i++) {
        catch_signal(CAUGHT_SIGNALS[i]);
    }
    signal(SIGPIPE, SIG_IGN); /* a dead peer's socket, or a reader that left early */
    signal(SIGXFSZ, SIG_IGN); /* so that a write fails, and names its file */
}

bool monitor_is_terminating(void)
{
    return terminating_signal != 0;
}

/* Signals get through only here, so that none slips in between a check and the sleep. */
double monitor_sleep(monitor *self)
{
    double start = clock_now();
    struct timespec length = {.tv_nsec = (long)(MONITOR_POLL_SECONDS * 1e9)};
    ppoll(NULL, 0, &length, &self->sleep_mask);
    return fmin(clock_now() - start, 2 * MONITOR_POLL_SECONDS);
}

/* Workers give up on rank 0 sooner than this, but it may have none left. */
static double watchdog_timeout(const monitor *self)
{
    return 2 * self->timeout + FINALIZE_SECONDS;
}

int monitor_wait_for_rank(monitor *self)
{
    catch_signal(SIGCHLD);
    bool stopped = false;
    unsigned watchdog = 0;
    double stopped_for = 0;
    double stuck_for = 0;
    double terminating_for = 0;
    double finalizing_for = 0;
    for (double passed = 0;; passed = monitor_sleep(self)) {
        int status = 0;
        pid_t changed = waitpid(self->child, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed > 0 && (WIFEXITED(status) || WIFSIGNALED(status)))) {
            return status;
        }
        int stage = atomic_load(&self->shared->stage);
        unsigned watchdog_before = watchdog;
        watchdog = atomic_load(&self->shared->watchdog);
        stopped = changed > 0 ? WIFSTOPPED(status) && launcher_speaks_mpi() : stopped;
        stopped_for = stopped && changed == 0 ? stopped_for + passed : 0;
        bool stuck = watchdog != 0 && watchdog == watchdog_before && stage == RANK_JOINED;
        stuck_for = stuck ? stuck_for + passed : 0;
        /* Nobody else would end it, and within MPI's start-up it would spin for ever. */
        bool is_orphan = getppid() != self->launcher && launcher_speaks_mpi();
        if (is_orphan && terminating_signal == 0) {
            on_signal(SIGTERM);
        }
        terminating_for += terminating_signal != 0 ? passed : 0;
        finalizing_for = stage == RANK_FINALIZING ? finalizing_for + passed : 0;
        if (stopped_for > self->timeout) {
            self->fatal_silence = self->timeout;
        } else if (stuck_for > watchdog_timeout(self)) {
            self->fatal_silence = watchdog_timeout(self);
        }
        if (self->fatal_silence > 0 || terminating_for > TERMINATE_SECONDS ||
            finalizing_for > FINALIZE_SECONDS || (is_orphan && stage == RANK_STARTING)) {
            kill(self->child, SIGKILL);
        }
    }
}
