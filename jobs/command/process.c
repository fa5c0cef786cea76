#include "command/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command/subreaper.h"

_Static_assert((int)COMMAND_CONTROL == (int)SUBREAPER_CONTROL_FD, "a channel is its descriptor");

static const char *subreaper_path;

void command_set_keeper(const char *path)
{
    subreaper_path = path;
}

static void close_once(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

/* Their end is kept clear of the numbers that it will be moved to. */
static bool open_channel(command_channel channel, int *ours, int *theirs)
{
    int ends[2];
    if ((channel == COMMAND_CONTROL ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                                    : pipe2(ends, O_CLOEXEC)) != 0) {
        return false;
    }
    int far = ends[channel != COMMAND_INPUT];
    *ours = ends[channel == COMMAND_INPUT];
    *theirs = fcntl(far, F_DUPFD_CLOEXEC, COMMAND_CHANNELS);
    close(far);
    return *theirs >= 0 && fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

/* In its own session and with signals blocked, it survives whatever ends the rank's process group.
 * Returns an errno, as posix_spawn does. */
static int spawn_subreaper(pid_t *subreaper, const int *fds, char *const *arguments,
                           char *const *environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t settings;
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0) {
        return error;
    }
    for (int channel = 0; error == 0 && channel < COMMAND_CHANNELS; channel++) {
        error = posix_spawn_file_actions_adddup2(&actions, fds[channel], channel);
    }
    error = error != 0 ? error : posix_spawnattr_init(&settings);
    if (error == 0) {
        sigset_t all;
        sigfillset(&all);
        posix_spawnattr_setsigmask(&settings, &all);
        posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
        error = posix_spawn(subreaper, subreaper_path, &actions, &settings, arguments, environment);
        posix_spawnattr_destroy(&settings);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool command_process_start(command_process *process, const command_request *request,
                           char *const *environment)
{
    *process = (command_process){.fds = {-1, -1, -1, -1}};
    int theirs[COMMAND_CHANNELS] = {-1, -1, -1, -1};
    int error = 0;
    for (command_channel channel = 0; error == 0 && channel < COMMAND_CHANNELS; channel++) {
        error = open_channel(channel, &process->fds[channel], &theirs[channel]) ? 0 : errno;
    }
    size_t count = 0;
    while (request->arguments[count] != NULL) {
        count++;
    }
    const char **arguments = calloc(count + 4, sizeof *arguments);
    if (arguments != NULL) {
        arguments[0] = SUBREAPER_NAME;
        arguments[1] = request->folder != NULL ? request->folder : "";
        arguments[2] = request->removes_folder ? SUBREAPER_REMOVE_FOLDER : "";
        memcpy(arguments + 3, request->arguments, count * sizeof *arguments);
    } else {
        error = ENOMEM;
    }
    pid_t subreaper = 0;
    if (error == 0) {
        error = spawn_subreaper(&subreaper, theirs, (char *const *)arguments, environment);
    }
    for (command_channel channel = 0; channel < COMMAND_CHANNELS; channel++) {
        close_once(&theirs[channel]);
        if (error != 0) {
            command_process_close(process, channel);
        }
    }
    free(arguments);
    process->subreaper = error == 0 ? subreaper : 0;
    errno = error;
    return error == 0;
}

void command_process_close(command_process *process, command_channel channel)
{
    close_once(&process->fds[channel]);
}

void command_process_end(command_process *process)
{
    if (process->subreaper == 0) {
        return;
    }
    /* The pipes stay open meanwhile, or the command would take its input for complete. */
    command_process_close(process, COMMAND_CONTROL);
    kill(process->subreaper, SIGCONT);
    siginfo_t ended;
    long waited =
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->subreaper, &ended, WEXITED | WNOWAIT));
    /* In case the subreaper itself was killed. Until it is reaped, its number names no other group.
     */
    if (waited == 0) {
        kill(-process->subreaper, SIGKILL);
        waitpid(process->subreaper, NULL, 0);
    }
    for (command_channel channel = 0; channel < COMMAND_CHANNELS; channel++) {
        command_process_close(process, channel);
    }
    process->subreaper = 0;
}
