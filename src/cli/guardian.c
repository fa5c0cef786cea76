#include "cli/guardian.h"

#include <inttypes.h>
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
#include "base/file.h"
#include "cli/launcher.h"
#include "job/job.h"
#include "job/settings.h"
#include "result/commit.h"
#include "task/isolate.h"
#include "worker/protocol.h"

#define NAP_SECONDS 0.1
/* How long a rank that was told to end may take, as in a long commit. */
#define ENDING_SECONDS 5.0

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

/* Signals are blocked but for here, so that none slips in between a check and the sleep. */
static void nap(const sigset_t *while_asleep)
{
    struct timespec length = {.tv_nsec = (long)(NAP_SECONDS * 1e9)};
    pselect(0, NULL, NULL, NULL, &length, while_asleep);
}

/* Ends a child that would otherwise hold up the job for ever. Returns its wait status. */
static int wait_for_child(pid_t child, const watch *shared, double timeout,
                          const sigset_t *while_asleep)
{
    bool stopped = false;
    double stopped_for = 0;
    double ending_for = 0;
    for (;; nap(while_asleep)) {
        int status = 0;
        pid_t changed = waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED);
        if (changed < 0 || (changed > 0 && (WIFEXITED(status) || WIFSIGNALED(status)))) {
            return status;
        }
        stopped = changed > 0 ? WIFSTOPPED(status) : stopped;
        stopped_for = stopped ? stopped_for + NAP_SECONDS : 0;
        ending_for += told_to_end != 0 ? NAP_SECONDS : 0;
        int stage = atomic_load(&shared->stage);
        if (stopped && stage == WATCH_SETTLED) {
            kill(child, SIGCONT); /* the others are waiting for it to leave MPI */
        } else if ((stage == WATCH_STARTING && stopped_for > timeout) ||
                   ending_for > ENDING_SECONDS) {
            kill(child, SIGKILL);
        }
    }
}

static void describe_end(const watch *shared, int wait_status, char *text, size_t size)
{
    describe_death(wait_status, text, size);
    size_t used = strlen(text);
    if (shared->activity[0] != '\0') {
        snprintf(text + used, size - used, " in %.*s", ACTIVITY_SIZE, shared->activity);
    }
}

static _Noreturn void report_and_stay(const watch *shared, const char *cause,
                                      const sigset_t *while_asleep, pid_t launcher)
{
    failure ignored = {0}; /* the master's time-out finds out too */
    char *path =
        string_format(&ignored, "%s/" LOST_FOLDER "/%" PRIu32, shared->workspace, shared->rank);
    if (path != NULL) {
        file_replace(path, mr_string(cause), false, &ignored);
    }
    while (told_to_end == 0 && getppid() == launcher) {
        nap(while_asleep);
    }
    _exit(MR_FAILED);
}

/* Opening a workspace for the same output clears away the one that the dead rank left. */
static void clear_workspace(const mr_job *job, const watch *shared)
{
    failure ignored = {0};
    output_spec output;
    char *parent = path_parent(shared->workspace, &ignored);
    if (parent != NULL && output_from_options(&job->options, &output, &ignored)) {
        workspace_close(workspace_open(&output, parent, &ignored));
    }
    free(parent);
}

static _Noreturn void end_the_job(const mr_job *job, const watch *shared, const char *cause,
                                  bool crashed_in_task)
{
    bool is_master = launcher_is_first_copy();
    bool resumable = options_get(&job->options, "checkpoint") != NULL;
    if (is_master || told_to_end == 0) {
        say("%s %s%s%s", is_master ? "rank 0" : "before the job began, a rank", cause,
            crashed_in_task ? "; with --isolate a job survives that, and --skip-bad-records leaves"
                              " out the records that cause it"
                            : "",
            resumable && !crashed_in_task ? "; the same command resumes" : "");
    }
    if (is_master && shared->workspace[0] != '\0') {
        clear_workspace(job, shared);
    }
    _exit(MR_FAILED);
}

static _Noreturn void guard(const mr_job *job, pid_t child, const watch *shared,
                            const sigset_t *while_asleep)
{
    pid_t launcher = getppid();
    failure ignored = {0};
    settings chosen;
    settings_read(job, &chosen, &ignored);
    int status = wait_for_child(child, shared, chosen.worker_timeout, while_asleep);
    int stage = atomic_load(&shared->stage);
    if (stage == WATCH_SETTLED) {
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : shared->status);
    }
    char cause[2 * ACTIVITY_SIZE];
    describe_end(shared, status, cause, sizeof cause);
    if (stage == WATCH_SURVIVABLE && shared->rank != 0) {
        report_and_stay(shared, cause, while_asleep, launcher);
    }
    bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    end_the_job(job, shared, cause, shared->activity[0] != '\0' && !killed);
}

static bool split_in_two(const mr_job *job, watch *shared, failure *why)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &before);
    handle(SIGCHLD, on_signal);
    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child > 0) {
        guard(job, child, shared, &before);
    }
    bool ok = child == 0 || fail_errno(why, "cannot start a process");
#ifdef __linux__
    if (ok && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
        _exit(MR_FAILED);
    }
#endif
    handle(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}

watch *guardian_start(const mr_job *job, failure *why)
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
    return is_being_debugged() || split_in_two(job, shared, why) ? shared : NULL;
}

void guardian_settle(watch *shared, int status)
{
    shared->status = status;
    atomic_store(&shared->stage, WATCH_SETTLED);
    handle(SIGTERM, SIG_DFL);
    handle(SIGINT, SIG_DFL);
}
