#include "interpreter.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/machine.h"
#include "supervisor/child.h"

#define EXIT_SECONDS 1.0

enum {
    SOCKET_BUFFER = 1 << 20
};

static const char BOOTSTRAP[] = "import sys; sys.path.insert(0, sys.argv[1]); "
                                "from millrace._worker import main; main()";

static int spawn(interpreter *self, int socket, int lifeline)
{
    char numbers[64];
    snprintf(numbers, sizeof numbers, "%d %d %u %u", socket, lifeline, machine_cores(),
             self->ranks_on_node);
    const char *words[] = {self->program,        "-P",    "-c", BOOTSTRAP,
                           self->package_parent, numbers, NULL};
    char *arguments[sizeof words / sizeof *words];
    memcpy(arguments, words, sizeof words);
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    error = error != 0 ? error : posix_spawn_file_actions_adddup2(&actions, socket, socket);
    error = error != 0 ? error : posix_spawn_file_actions_adddup2(&actions, lifeline, lifeline);
    if (error == 0) {
        error =
            posix_spawn(&self->process, self->program, &actions, &attributes, arguments, environ);
    }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

bool interpreter_start(interpreter *self, failure *why)
{
    if (self->process != 0 && self->parent == getpid()) {
        if (child_is_running(self->process)) {
            return true;
        }
        interpreter_stop(self);
    }
    self->process = 0;
    int sockets[2];
    int lifeline[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return fail_errno(why, "cannot make a socket");
    }
    bool ok = pipe2(lifeline, O_CLOEXEC) == 0 || fail_errno(why, "cannot make a pipe");
    if (ok) {
        setsockopt(sockets[0], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
        errno = spawn(self, sockets[1], lifeline[0]);
        ok = errno == 0 || fail_errno(why, "cannot run %s", self->program);
        close(lifeline[0]);
        self->lifeline = lifeline[1];
        if (!ok) {
            close(lifeline[1]);
        }
    }
    close(sockets[1]);
    if (!ok) {
        close(sockets[0]);
    }
    self->socket = sockets[0];
    self->parent = getpid();
    return ok;
}

int interpreter_stop(interpreter *self)
{
    if (self->process == 0) {
        return 0;
    }
    kill(-self->process, SIGKILL); /* one that is already exiting keeps its own status */
    int wait_status = child_wait(self->process);
    close(self->socket);
    close(self->lifeline);
    self->process = 0;
    return wait_status;
}

void interpreter_finish(interpreter *self)
{
    if (self->process != 0) {
        shutdown(self->socket, SHUT_RDWR);
    }
    for (double end = clock_now() + EXIT_SECONDS;
         child_is_running(self->process) && clock_now() < end;) {
        clock_sleep(0.001);
    }
    interpreter_stop(self);
}

typedef struct exchange {
    interpreter *worker;
    mr_task *task;
} exchange;

/* A process that the worker forked may keep the socket open. */
static bool gives_up(void *context)
{
    const exchange *self = context;
    return mr_should_stop(self->task) || !child_is_running(self->worker->process);
}

static bool fail_task(interpreter *self, mr_task *task, const failure *why)
{
    int wait_status = interpreter_stop(self);
    if (failure_is_set(why)) {
        mr_fail(task, "%s", why->message);
    } else if (!mr_should_stop(task)) {
        char death[128];
        child_describe_exit(wait_status, death, sizeof death);
        bool was_killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
        mr_fail(task, "Python %s%s", death, was_killed ? ", perhaps for want of memory" : "");
    }
    return false;
}

bool interpreter_send(interpreter *self, mr_task *task, frame_kind kind, frame *out)
{
    failure why;
    failure_clear(&why);
    frame_peer peer = {self->socket, gives_up, &(exchange){self, task}};
    return frame_send(peer, kind, out, &why) || fail_task(self, task, &why);
}

bool interpreter_receive(interpreter *self, mr_task *task, frame_kind *kind, buffer *body)
{
    failure why;
    failure_clear(&why);
    frame_peer peer = {self->socket, gives_up, &(exchange){self, task}};
    return (!mr_should_stop(task) && frame_receive(peer, kind, body, &why)) ||
           fail_task(self, task, &why);
}
