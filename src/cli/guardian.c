#include "cli/guardian.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/launcher.h"
#include "cli/relay.h"
#include "cli/socket_keeper.h"
#include "comm/comm.h"
#include "job/settings.h"
#include "result/commit.h"
#include "task/isolate.h"
#include "worker/protocol.h"

#define NAP_SECONDS 0.1
/* How long a rank that was told to end may take, as in a long commit. */
#define ENDING_SECONDS 5.0
/* How long a rank waits for the others to leave MPI, which one that has just died never will. */
#define LEAVING_SECONDS 10.0

typedef struct guardian {
    const options *given;
    const watch *shared;
    pid_t child;
    pid_t launcher;
    relay errors;
    sigset_t while_asleep;
    double timeout;
    double fatal_silence; /* for which the child was killed, or 0 */
} guardian;

static const int STOP_SIGNALS[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP};

/* A handler can reach nothing but globals. They are the process's, which mr_main has taken over. */
static watch *signalled_watch;
static volatile sig_atomic_t told_to_end;

static void on_signal(int number)
{
    if (number == SIGCHLD) {
        return;
    }
    if (number != SIGUSR1) {
        told_to_end = number;
    }
    atomic_store(&signalled_watch->signal, told_to_end != 0 ? told_to_end : number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction before;
    struct sigaction after = {.sa_handler = handler, .sa_flags = SA_RESTART};
    if (sigaction(number, NULL, &before) == 0 &&
        (before.sa_handler != SIG_IGN || number != SIGHUP)) {
        sigaction(number, &after, NULL);
    }
}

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

/* Signals are blocked but for here, so that none slips in between a check and the sleep. Returns
 * the time that passed, less any for which this process was itself suspended. */
static double nap(guardian *self)
{
    double start = clock_now();
    struct timespec length = {.tv_nsec = (long)(NAP_SECONDS * 1e9)};
    int pipe_end = self->errors.from_rank < FD_SETSIZE ? self->errors.from_rank : -1;
    fd_set readable;
    FD_ZERO(&readable);
    if (pipe_end >= 0) {
        FD_SET(pipe_end, &readable);
    }
    pselect(pipe_end + 1, &readable, NULL, NULL, &length, &self->while_asleep);
    relay_drain(&self->errors, false);
    return fmin(clock_now() - start, 2 * NAP_SECONDS);
}

/* Workers give up on rank 0 sooner than this, but it may have none left. */
static double pulse_patience(const guardian *self)
{
    return 2 * self->timeout + LEAVING_SECONDS;
}

/* Ends a child that would otherwise hold up the job for ever. Returns its wait status. */
static int wait_for_child(guardian *self)
{
    bool stopped = false;
    unsigned pulse = 0;
    double stopped_for = 0;
    double stuck_for = 0;
    double ending_for = 0;
    double leaving_for = 0;
    for (double passed = 0;; passed = nap(self)) {
        int status = 0;
        pid_t changed = waitpid(self->child, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed > 0 && (WIFEXITED(status) || WIFSIGNALED(status)))) {
            relay_drain(&self->errors, true);
            return status;
        }
        int stage = atomic_load(&self->shared->stage);
        unsigned pulse_before = pulse;
        pulse = atomic_load(&self->shared->pulse);
        stopped = changed > 0 ? WIFSTOPPED(status) && launcher_speaks_mpi() : stopped;
        stopped_for = stopped && changed == 0 ? stopped_for + passed : 0;
        bool stuck = pulse != 0 && pulse == pulse_before && stage == WATCH_SURVIVABLE;
        stuck_for = stuck ? stuck_for + passed : 0;
        ending_for += told_to_end != 0 ? passed : 0;
        leaving_for = stage == WATCH_LEAVING ? leaving_for + passed : 0;
        if (stopped_for > self->timeout) {
            self->fatal_silence = self->timeout;
        } else if (stuck_for > pulse_patience(self)) {
            self->fatal_silence = pulse_patience(self);
        }
        if (self->fatal_silence > 0 || ending_for > ENDING_SECONDS ||
            leaving_for > LEAVING_SECONDS) {
            kill(self->child, SIGKILL);
        }
    }
}

static void describe_end(const guardian *self, int wait_status, char *text, size_t size)
{
    if (self->fatal_silence > 0) {
        snprintf(text, size, "was silent for %g s", self->fatal_silence);
        return;
    }
    describe_death(wait_status, text, size);
    size_t used = strlen(text);
    if (self->shared->activity[0] != '\0') {
        snprintf(text + used, size - used, " in %.*s", ACTIVITY_SIZE, self->shared->activity);
    }
}

static void leave_note(const watch *shared, const char *suffix, const char *text)
{
    if (shared->workspace[0] == '\0') {
        return;
    }
    failure ignored = {0}; /* the master's time-out finds out too */
    char *path = string_format(&ignored, "%s/" LOST_FOLDER "/%" PRIu32 "%s", shared->workspace,
                               shared->rank, suffix);
    if (path != NULL) {
        file_replace(path, mr_string(text), false, &ignored);
    }
    free(path);
}

/* Exiting now would end the job. So stay until rank 0 ends it, which follows the removal of the
 * workspace unless rank 0 never learnt of this loss. */
static void stay(guardian *self)
{
    for (double overdue = 0;
         told_to_end == 0 && getppid() == self->launcher && overdue < LEAVING_SECONDS;) {
        double passed = nap(self);
        overdue += access(self->shared->workspace, F_OK) != 0 && errno == ENOENT ? passed : 0;
    }
}

static _Noreturn void exit_after_keeper(guardian *self)
{
    pid_t keeper = self->shared->socket_keeper;
    while (keeper > 0 && told_to_end == 0 && getppid() == self->launcher &&
           waitpid(keeper, NULL, WNOHANG) == 0) {
        nap(self);
    }
    _exit(MR_OK);
}

/* Whatever became of the rank, the job's status is rank 0's to give. */
static _Noreturn void depart(guardian *self)
{
    socket_keeper_take_over(self->shared->socket_keeper);
    if (told_to_end == 0 && comm_sign_off_for_rank()) {
        leave_note(self->shared, DEPARTED_SUFFIX, "");
    } else if (self->shared->rank != 0) {
        stay(self);
    }
    exit_after_keeper(self);
}

/* A rank that was given up and woke again leaves by itself, while the job goes on. */
static bool left_early(const watch *shared)
{
    return shared->rank != 0 && access(shared->workspace, F_OK) == 0;
}

/* Opening a workspace for the same output clears away the one that the dead rank left. */
static void clear_workspace(const options *given, const watch *shared)
{
    failure ignored = {0};
    output_spec output;
    char *parent = path_parent(shared->workspace, &ignored);
    if (parent != NULL && output_from_options(given, &output, &ignored)) {
        workspace_close(workspace_open(&output, parent, &ignored));
    }
    free(parent);
}

static _Noreturn void end_the_job(const options *given, const watch *shared, const char *cause,
                                  bool crashed_in_task)
{
    bool is_master = launcher_is_first_copy();
    bool resumable = options_get(given, "checkpoint") != NULL;
    if (is_master || told_to_end == 0) {
        say("%s %s%s%s", is_master ? "rank 0" : "before the job began, a rank", cause,
            crashed_in_task ? "; with --isolate a job survives that, and --skip-bad-records leaves"
                              " out the records that cause it"
                            : "",
            resumable && !crashed_in_task ? "; the same command resumes" : "");
    }
    if (is_master && shared->workspace[0] != '\0') {
        clear_workspace(given, shared);
    }
    _exit(MR_FAILED);
}

static _Noreturn void guard(guardian *self)
{
    const watch *shared = self->shared;
    failure ignored = {0};
    settings_read_worker_timeout(self->given, &self->timeout, &ignored);
    int wait_status = wait_for_child(self);
    int stage = atomic_load(&shared->stage);
    if (stage >= WATCH_SETTLED) {
        int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : shared->status;
        if (stage == WATCH_FREE && status == MR_OK && left_early(shared)) {
            socket_keeper_take_over(self->shared->socket_keeper);
            exit_after_keeper(self);
        }
        if (stage == WATCH_FREE || status != MR_OK || shared->has_strays) {
            _exit(status);
        }
        depart(self);
    }
    char cause[2 * ACTIVITY_SIZE];
    describe_end(self, wait_status, cause, sizeof cause);
    if (stage == WATCH_SURVIVABLE && shared->rank != 0) {
        leave_note(shared, "", cause);
        depart(self);
    }
    bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    end_the_job(self->given, shared, cause, shared->activity[0] != '\0' && !killed);
}

static bool split_in_two(const options *given, watch *shared, failure *why)
{
    guardian self = {.given = given,
                     .shared = shared,
                     .launcher = getppid(),
                     .errors = relay_open(launcher_speaks_mpi())};
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &self.while_asleep);
    handle(SIGCHLD, on_signal);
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
    handle(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &self.while_asleep, NULL);
    return ok;
}

watch *guardian_start(const options *given, failure *why)
{
    watch *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail_memory(why);
        return NULL;
    }
    signalled_watch = shared;
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++) {
        handle(STOP_SIGNALS[i], on_signal);
    }
    handle(SIGPIPE, SIG_IGN); /* a dead peer's socket, or a reader that left early */
    handle(SIGXFSZ, SIG_IGN); /* so that a write fails, and names its file */
    shared->is_guarded = !is_being_debugged();
    return !shared->is_guarded || split_in_two(given, shared, why) ? shared : NULL;
}

void guardian_settle(watch *shared, int status)
{
    shared->status = status;
    atomic_store(&shared->stage, launcher_speaks_mpi() ? WATCH_SETTLED : WATCH_FREE);
    handle(SIGTERM, SIG_DFL);
    handle(SIGINT, SIG_DFL);
}

void guardian_end_mpi(watch *shared)
{
    atomic_store(&shared->stage, WATCH_LEAVING);
    comm_end_mpi();
    atomic_store(&shared->stage, WATCH_FREE);
}

_Noreturn void guardian_abandon_mpi(watch *shared, int status)
{
    fflush(NULL);
    if (shared->is_guarded && !shared->has_strays) {
        atomic_store(&shared->stage, WATCH_LEAVING);
        if (comm_sign_off()) {
            leave_note(shared, DEPARTED_SUFFIX, ""); /* in case it is this rank that was given up */
            atomic_store(&shared->stage, WATCH_FREE);
        }
        _exit(status);
    }
    /* Rank 0 must not be cut short, and its last words must get through the relay. */
    clock_sleep(shared->rank == 0 || status != MR_OK ? NAP_SECONDS : 1e9);
    comm_abort_mpi(status);
}
