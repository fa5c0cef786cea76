#include "front/reaper.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"

/* Not SIGTERM, which Slurm sends to every process, and the front process acts on. */
#define STOP_SIGNAL SIGUSR2
/* Rank 0 notices the front process's death, and gets this long to clear up. */
#define ORPHAN_SECONDS 1.5
#define TERMINATE_SECONDS 3.0
#define HELD_DESCRIPTOR 3

/* With the NULL that exec wants. */
static char **terminated(const string_list *list)
{
    char **items = array_new(list->count + 1, sizeof *items, &(failure){0});
    if (items == NULL) {
        _exit(MR_FAILED);
    }
    return memcpy(items, list->items, list->count * sizeof *items);
}

static _Noreturn void execute(const launch_command *command)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTTOU, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (command->directory == NULL || chdir(command->directory) == 0) {
        execve(command->words.items[0], terminated(&command->words),
               terminated(&command->environment));
    }
    dprintf(STDERR_FILENO, "millrace: cannot run %s: %s\n", command->words.items[0],
            strerror(errno));
    _exit(127);
}

/* As its children die, theirs become this process's. */
static void kill_descendants(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%ld/children", (long)getpid());
    for (bool found = true; found;) {
        char children[4096];
        char *next = file_peek_text(path, children, sizeof children);
        found = false;
        for (long child; (child = strtol(next, &next, 10)) > 0 && *next == ' ';) {
            found |= kill((pid_t)child, SIGKILL) == 0 && waitpid((pid_t)child, NULL, 0) > 0;
        }
    }
}

static int wait_for_launcher(pid_t launcher, pid_t front)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, STOP_SIGNAL);
    double stop_at = 0;
    bool was_told = false;
    for (;;) {
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == launcher) {
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            }
        }
        int number = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = 100000000});
        double now = clock_now();
        if (stop_at == 0 && (number == STOP_SIGNAL || getppid() != front)) {
            stop_at = now + (getppid() != front ? ORPHAN_SECONDS : 0);
        }
        if (stop_at > 0 && now >= stop_at + (was_told ? TERMINATE_SECONDS : 0)) {
            kill(launcher, was_told ? SIGKILL : SIGTERM);
            was_told = true;
        }
    }
}

/* glibc has closefrom only from 2.34. */
static void close_descriptors_above(int kept)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > kept && descriptor != dirfd(folder)) {
            close(descriptor);
        }
    }
    closedir(folder);
}

static _Noreturn void reap(const reaper_request *request, pid_t front)
{
    setpgid(0, 0); /* the terminal's signals are for the front process alone */
    prctl(PR_SET_NAME, "launch-reaper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    dup2(request->output >= 0 ? request->output : null, STDOUT_FILENO);
    dup2(request->errors >= 0 ? request->errors : null, STDERR_FILENO);
    dup2(request->held >= 0 ? request->held : null, HELD_DESCRIPTOR);
    fcntl(HELD_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    close_descriptors_above(HELD_DESCRIPTOR);
    pid_t launcher = fork();
    if (launcher == 0) {
        execute(request->command);
    }
    int status = launcher > 0 ? wait_for_launcher(launcher, front) : MR_FAILED;
    kill_descendants();
    _exit(status);
}

pid_t reaper_start(const reaper_request *request, failure *why)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, no child could be waited for */
    pid_t front = getpid();
    pid_t reaper = fork();
    if (reaper == 0) {
        reap(request, front);
    }
    if (reaper < 0) {
        fail_errno(why, "cannot start a process");
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return reaper;
}

void reaper_stop(pid_t reaper)
{
    kill(reaper, STOP_SIGNAL);
}
