#include "supervisor/monitor.h"

#include <math.h>
#include <sys/select.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "job/settings.h"
#include "supervisor/launcher.h"

/* How long a rank that was told to end may take, as in a long commit. */
#define ENDING_SECONDS 5.0

static const int STOP_SIGNALS[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP};

/* A handler can reach nothing but globals. They are the process's, which mr_main has taken over. */
static rank_status *signalled_watch;
static volatile sig_atomic_t told_to_end;

static void on_signal(int number)
{
    interrupt_record(&signalled_watch->stop, number);
    if (number == SIGCHLD || number == SIGCONT) {
        return;
    }
    if (number != SIGUSR1) {
        told_to_end = number;
    }
    atomic_store(&signalled_watch->signal, told_to_end != 0 ? told_to_end : number);
}

void vigil_handle(int number, void (*handler)(int))
{
    struct sigaction before;
    struct sigaction after = {.sa_handler = handler, .sa_flags = SA_RESTART};
    if (sigaction(number, NULL, &before) == 0 &&
        (before.sa_handler != SIG_IGN || number != SIGHUP)) {
        sigaction(number, &after, NULL);
    }
}

void vigil_catch_signals(rank_status *shared)
{
    signalled_watch = shared;
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++) {
        vigil_handle(STOP_SIGNALS[i], on_signal);
    }
    vigil_handle(SIGCONT, on_signal);
    vigil_handle(SIGPIPE, SIG_IGN); /* a dead peer's socket, or a reader that left early */
    vigil_handle(SIGXFSZ, SIG_IGN); /* so that a write fails, and names its file */
}

bool vigil_is_told_to_end(void)
{
    return told_to_end != 0;
}

/* Signals get through only here, so that none slips in between a check and the sleep. */
double vigil_nap(vigil *self)
{
    double start = clock_now();
    struct timespec length = {.tv_nsec = (long)(VIGIL_NAP_SECONDS * 1e9)};
    int pipe_end = self->errors.from_rank < FD_SETSIZE ? self->errors.from_rank : -1;
    fd_set readable;
    FD_ZERO(&readable);
    if (pipe_end >= 0) {
        FD_SET(pipe_end, &readable);
    }
    pselect(pipe_end + 1, &readable, NULL, NULL, &length, &self->while_asleep);
    relay_drain(&self->errors, false);
    return fmin(clock_now() - start, 2 * VIGIL_NAP_SECONDS);
}

/* Workers give up on rank 0 sooner than this, but it may have none left. */
static double watchdog_patience(const vigil *self)
{
    return 2 * self->timeout + LEAVING_SECONDS;
}

int vigil_wait_for_rank(vigil *self)
{
    settings_read_worker_timeout(self->given, &self->timeout, &(failure){0});
    vigil_handle(SIGCHLD, on_signal);
    bool stopped = false;
    unsigned watchdog = 0;
    double stopped_for = 0;
    double stuck_for = 0;
    double ending_for = 0;
    double leaving_for = 0;
    for (double passed = 0;; passed = vigil_nap(self)) {
        int status = 0;
        pid_t changed = waitpid(self->child, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed > 0 && (WIFEXITED(status) || WIFSIGNALED(status)))) {
            relay_drain(&self->errors, true);
            return status;
        }
        int stage = atomic_load(&self->shared->stage);
        unsigned watchdog_before = watchdog;
        watchdog = atomic_load(&self->shared->watchdog);
        stopped = changed > 0 ? WIFSTOPPED(status) && launcher_speaks_mpi() : stopped;
        stopped_for = stopped && changed == 0 ? stopped_for + passed : 0;
        bool stuck = watchdog != 0 && watchdog == watchdog_before && stage == RANK_SURVIVABLE;
        stuck_for = stuck ? stuck_for + passed : 0;
        ending_for += told_to_end != 0 ? passed : 0;
        leaving_for = stage == RANK_FINALIZING ? leaving_for + passed : 0;
        if (stopped_for > self->timeout) {
            self->fatal_silence = self->timeout;
        } else if (stuck_for > watchdog_patience(self)) {
            self->fatal_silence = watchdog_patience(self);
        }
        if (self->fatal_silence > 0 || ending_for > ENDING_SECONDS ||
            leaving_for > LEAVING_SECONDS) {
            kill(self->child, SIGKILL);
        }
    }
}
