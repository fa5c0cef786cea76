#include "stream/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stream/keeper.h"

_Static_assert((int)STREAM_LIFELINE == (int)STREAM_LIFELINE_FD, "a channel is its descriptor");

static const char *keeper_path;

void stream_process_set_keeper(const char *path)
{
    keeper_path = path;
}

static void close_once(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

/* Their end is kept clear of the numbers that it will be moved to. */
static bool open_channel(stream_channel channel, int *ours, int *theirs)
{
    int ends[2];
    if ((channel == STREAM_LIFELINE ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                                    : pipe2(ends, O_CLOEXEC)) != 0) {
        return false;
    }
    int far = ends[channel != STREAM_INPUT];
    *ours = ends[channel == STREAM_INPUT];
    *theirs = fcntl(far, F_DUPFD_CLOEXEC, STREAM_CHANNELS);
    close(far);
    return *theirs >= 0 && fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

/* In its own session and with signals blocked, the keeper survives whatever ends the rank's group.
 * Like posix_spawn, these return an errno. */
static int spawn_detached(pid_t *keeper, const posix_spawn_file_actions_t *actions,
                          char *const *arguments, char *const *environment)
{
    posix_spawnattr_t settings;
    int error = posix_spawnattr_init(&settings);
    if (error != 0) {
        return error;
    }
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigmask(&settings, &all);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    error = posix_spawn(keeper, keeper_path, actions, &settings, arguments, environment);
    posix_spawnattr_destroy(&settings);
    return error;
}

static int spawn_keeper(pid_t *keeper, const int *fds, char *const *arguments,
                        char *const *environment)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0) {
        return error;
    }
    for (int channel = 0; error == 0 && channel < STREAM_CHANNELS; channel++) {
        error = posix_spawn_file_actions_adddup2(&actions, fds[channel], channel);
    }
    if (error == 0) {
        error = spawn_detached(keeper, &actions, arguments, environment);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool stream_process_start(stream_process *process, const char *command, const char *argument,
                          char *const *environment)
{
    *process = (stream_process){.fds = {-1, -1, -1, -1}};
    int theirs[STREAM_CHANNELS] = {-1, -1, -1, -1};
    int error = 0;
    for (stream_channel channel = 0; error == 0 && channel < STREAM_CHANNELS; channel++) {
        error = open_channel(channel, &process->fds[channel], &theirs[channel]) ? 0 : errno;
    }
    const char *arguments[] = {STREAM_KEEPER_NAME, "/bin/sh", "-c", command, "sh", argument, NULL};
    pid_t keeper = 0;
    if (error == 0) {
        error = spawn_keeper(&keeper, theirs, (char *const *)arguments, environment);
    }
    for (stream_channel channel = 0; channel < STREAM_CHANNELS; channel++) {
        close_once(&theirs[channel]);
        if (error != 0) {
            stream_process_close(process, channel);
        }
    }
    process->keeper = error == 0 ? keeper : 0;
    errno = error;
    return error == 0;
}

void stream_process_close(stream_process *process, stream_channel channel)
{
    close_once(&process->fds[channel]);
}

void stream_process_end(stream_process *process)
{
    if (process->keeper == 0) {
        return;
    }
    /* The pipes stay open meanwhile, or the command would take its input for complete. */
    stream_process_close(process, STREAM_LIFELINE);
    kill(process->keeper, SIGCONT);
    siginfo_t ended;
    int waited = 0;
    while ((waited = waitid(P_PID, (id_t)process->keeper, &ended, WEXITED | WNOWAIT)) < 0 &&
           errno == EINTR) {
    }
    /* In case the keeper itself was killed. Until it is reaped, its number names no other group. */
    if (waited == 0) {
        kill(-process->keeper, SIGKILL);
        waitpid(process->keeper, NULL, 0);
    }
    for (stream_channel channel = 0; channel < STREAM_CHANNELS; channel++) {
        stream_process_close(process, channel);
    }
    process->keeper = 0;
}
