#include "command/subreaper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command/folder.h"

enum {
    STATUSES = 256
};

/* The next name in a folder of /proc that is a number, or -1. */
static int next_number(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9') {
            return (int)strtol(entry->d_name, NULL, 10);
        }
    }
    return -1;
}

static bool close_inherited_files(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return false;
    }
    for (int fd; (fd = next_number(folder)) >= 0;) {
        if (fd > SUBREAPER_CONTROL_FD && fd != dirfd(folder)) {
            close(fd);
        }
    }
    closedir(folder);
    return fcntl(SUBREAPER_CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0;
}

static bool is_our_child(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    const char *fields = strrchr(text, ')'); /* "PID (NAME) STATE PARENT ..." */
    return fields != NULL && strlen(fields) > 4 && strtol(fields + 4, NULL, 10) == getpid();
}

/* Whether any could be killed. */
static bool kill_children(void)
{
    DIR *folder = opendir("/proc");
    if (folder == NULL) {
        return false;
    }
    bool killed = false;
    for (pid_t pid; (pid = next_number(folder)) >= 0;) {
        killed |= is_our_child(pid) && kill(pid, SIGKILL) == 0;
    }
    closedir(folder);
    return killed;
}

static bool has_children(void)
{
    pid_t ended = 0;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    return ended == 0;
}

/* We inherit the children of each process that dies, so this reaches even those that left the
 * session. */
static void kill_descendants(void)
{
    while (has_children() && kill_children()) {
        waitpid(-1, NULL, 0);
    }
}

/* By system call, as sigaction will not touch the two signals that posix_spawn leaves ignored. */
static void restore_signals(void)
{
    static const unsigned long DEFAULT_ACTION[8] = {0};
    for (int number = 1; number < NSIG; number++) {
        syscall(SYS_rt_sigaction, number, DEFAULT_ACTION, NULL, NSIG / 8);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void wake_up(int number)
{
    (void)number;
}

/* False if the rank closed the control socket first. Every signal is blocked, but for SIGCHLD while
 * asleep. */
static bool wait_for_command(pid_t command, int *wait_status)
{
    sigset_t sleep_mask;
    sigfillset(&sleep_mask);
    sigdelset(&sleep_mask, SIGCHLD);
    struct pollfd control = {.fd = SUBREAPER_CONTROL_FD, .events = POLLIN};
    do {
        for (pid_t ended; (ended = waitpid(-1, wait_status, WNOHANG)) > 0;) {
            if (ended == command) {
                return true;
            }
        }
    } while (ppoll(&control, 1, NULL, &sleep_mask) < 0 && errno == EINTR);
    return false;
}

static pid_t start_command(char **command)
{
    struct sigaction waking = {.sa_handler = wake_up};
    if (!close_inherited_files() || sigaction(SIGCHLD, &waking, NULL) != 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        return -1;
    }
    /* The child only makes system calls, and sharing memory with it saves copying page tables. */
    pid_t subreaper = getpid();
    volatile int error = 0;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == subreaper) {
            restore_signals();
            execvp(command[0], command);
        }
        error = errno;
        _exit(EXIT_FAILURE);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (error != 0) {
        waitpid(child, NULL, 0);
        errno = error;
        return -1;
    }
    return child;
}

/* The arguments are the subreaper's process id, and the status and number of a writer to our
 * standard output. Tells the subreaper that the writer failed, unless the pipe's reader had left
 * before it. */
static _Noreturn void check_writer(char **arguments)
{
    /* The reader cannot have seen the end of its input, since we still hold the pipe. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) == 1 && (output.revents & POLLERR) != 0) {
        _exit(EXIT_SUCCESS);
    }
    long status = strtol(arguments[1], NULL, 10);
    long number = strtol(arguments[2], NULL, 10);
    union sigval value = {.sival_int = (int)(number * STATUSES + status)};
    _exit(sigqueue((pid_t)strtol(arguments[0], NULL, 10), SIGRTMIN, value) != 0);
}

static void read_failed_writer(subreaper_report *result)
{
    sigset_t report;
    sigemptyset(&report);
    sigaddset(&report, SIGRTMIN);
    siginfo_t sent;
    if (sigtimedwait(&report, &sent, &(struct timespec){0}) > 0 && sent.si_code == SI_QUEUE) {
        result->writer_status = sent.si_value.sival_int % STATUSES;
        result->writer_number = sent.si_value.sival_int / STATUSES;
    }
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], SUBREAPER_CHECK_WRITER) == 0) {
        check_writer(argv + 2);
    }
    errno = EINVAL;
    pid_t command =
        argc > 3 && (*argv[1] == '\0' || chdir(argv[1]) == 0) ? start_command(argv + 3) : -1;
    subreaper_report result = {.start_error = command < 0 ? errno : 0};
    for (int fd = 0; fd < SUBREAPER_CONTROL_FD; fd++) {
        close(fd);
    }
    bool wanted = command < 0 || wait_for_command(command, &result.wait_status);
    read_failed_writer(&result);
    result.left_running = has_children();
    kill_descendants();
    if (argc > 3 && strcmp(argv[2], SUBREAPER_REMOVE_FOLDER) == 0) {
        command_remove_folder(argv[1]);
    }
    if (wanted) {
        send(SUBREAPER_CONTROL_FD, &result, sizeof result, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}
