#include "report/progress/terminal.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum {
    MOST_ANCESTORS = 8, /* the supervisor, and wrappers such as time */
    USUAL_WIDTH = 80
};

/* The first numbers of /proc/PID/stat. */
typedef enum stat_field {
    STAT_PARENT,
    STAT_GROUP,
    STAT_SESSION,
    STAT_TERMINAL,
    STAT_FOREGROUND_GROUP,
    STAT_FIELDS
} stat_field;

typedef struct proc_path {
    char text[48];
} proc_path;

static proc_path path_of(pid_t process, const char *name)
{
    proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%ld/%s", (long)process, name);
    return path;
}

static bool read_stat(pid_t process, long *fields)
{
    char text[512];
    char *next = strrchr(file_peek_text(path_of(process, "stat").text, text, sizeof text), ')');
    bool ok = next != NULL && strlen(next) > strlen(") S ");
    next = ok ? next + strlen(") S") : NULL;
    for (size_t i = 0; ok && i < STAT_FIELDS; i++) {
        fields[i] = strtol(next, &next, 10);
    }
    return ok;
}

/* Open MPI's mpirun is a link to orterun up to version 4, and becomes prterun or prte from 5. */
static bool is_launcher(pid_t process, bool *awaits_lines)
{
    char program[PATH_MAX] = "";
    if (readlink(path_of(process, "exe").text, program, sizeof program - 1) < 0) {
        return false;
    }
    *awaits_lines = string_ends_with(program, "/prterun") || string_ends_with(program, "/prte");
    return *awaits_lines || string_ends_with(program, "/orterun");
}

/* Options with which mpirun marks each piece of output, or sends it elsewhere. */
static bool redirects_output(pid_t launcher)
{
    static const char *const OPTIONS[] = {
        "tag-output", "timestamp-output", "output-filename", "merge-stderr", "-xml", "_output"};
    buffer words = {0};
    bool found = !file_load(path_of(launcher, "cmdline").text, &words, &(failure){0});
    buffer_append(&words, "", 1);
    found |= words.failed;
    for (size_t at = 0; !found && at < words.size; at += strlen(words.data + at) + 1) {
        const char *word = words.data + at;
        if (strcmp(word, program_invocation_name) == 0) {
            break; /* the rest are the job's */
        }
        found = strcmp(word, "--output") == 0;
        for (size_t i = 0; !found && i < COUNT_OF(OPTIONS); i++) {
            found = strstr(word, OPTIONS[i]) != NULL;
        }
    }
    buffer_free(&words);
    return found;
}

/* A supervisor passes on what its rank writes, so its standard error is the one that counts. */
static pid_t stderr_owner(void)
{
    return file_is_same(path_of(getpid(), "exe").text, path_of(getppid(), "exe").text) ? getppid()
                                                                                       : getpid();
}

/* Whether it holds the other end of our pipe, which a wrapper may have redirected. */
static bool reads_our_stderr(pid_t process)
{
    struct stat ours;
    bool is_pipe = stat(path_of(stderr_owner(), "fd/2").text, &ours) == 0 && S_ISFIFO(ours.st_mode);
    DIR *files = is_pipe ? opendir(path_of(process, "fd").text) : NULL;
    if (files == NULL) {
        return false;
    }
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(files)) != NULL;) {
        struct stat theirs;
        found = fstatat(dirfd(files), entry->d_name, &theirs, 0) == 0 &&
                ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    }
    closedir(files);
    return found;
}

/* 0 if it is on another node, or does not pass our standard error on as it is. */
static pid_t find_launcher(bool *awaits_lines)
{
    pid_t process = getppid();
    long fields[STAT_FIELDS];
    for (int step = 0; step < MOST_ANCESTORS; step++) {
        if (is_launcher(process, awaits_lines)) {
            return reads_our_stderr(process) && !redirects_output(process) ? process : 0;
        }
        if (!read_stat(process, fields)) {
            break;
        }
        process = (pid_t)fields[STAT_PARENT];
    }
    return 0;
}

static int open_stderr_of(pid_t process)
{
    proc_path path = path_of(process, "fd/2");
    struct stat status;
    bool is_device = stat(path.text, &status) == 0 && S_ISCHR(status.st_mode);
    return is_device ? open(path.text, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
}

terminal terminal_find(void)
{
    terminal screen = {.fd = -1, .writer = getpid()};
    const char *kind = getenv("TERM");
    if (kind == NULL || strcmp(kind, "dumb") == 0) {
        return screen;
    }
    if (getenv("OMPI_COMM_WORLD_RANK") == NULL) {
        screen.fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    } else {
        screen.writer = find_launcher(&screen.awaits_lines);
        screen.fd = screen.writer != 0 ? open_stderr_of(screen.writer) : -1;
    }
    if (screen.fd >= 0 && !isatty(screen.fd)) {
        terminal_release(&screen);
    }
    return screen;
}

void terminal_release(terminal *screen)
{
    if (screen->fd >= 0) {
        close(screen->fd);
    }
    screen->fd = -1;
}

unsigned terminal_width(const terminal *screen)
{
    long fields[STAT_FIELDS];
    if (screen->fd < 0 || (read_stat(screen->writer, fields) && fields[STAT_FOREGROUND_GROUP] > 0 &&
                           fields[STAT_FOREGROUND_GROUP] != fields[STAT_GROUP])) {
        return 0;
    }
    struct winsize size = {0};
    return ioctl(screen->fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}
