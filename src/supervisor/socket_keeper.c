#include "supervisor/socket_keeper.h"

#include <signal.h>
#include <sys/wait.h>

#ifdef __linux__
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "supervisor/launcher.h"

/* Harmless to a supervisor that has stopped waiting for it. */
#define HANDOVER_SIGNAL SIGURG
/* How long peers get to hang up once the job is ending. Those that are lost too never will. */
#define LINGER_SECONDS 1.0

enum {
    POLL_MILLISECONDS = 100
};

static int socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

/* A job's own sockets mostly close on exec, and Open MPI's do not. */
static bool may_be_mpis(int fd)
{
    return socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP && (fcntl(fd, F_GETFD) & FD_CLOEXEC) == 0;
}

/* Listening sockets stay open too, so that a late connection is not refused. The launcher must see
 * its own connection close, before the supervisor makes another. */
static struct pollfd *close_all_but_connections(size_t *count)
{
    failure ignored = {0}; /* with no connections the keeper exits, which closes everything */
    string_list names = {0};
    folder_list("/proc/self/fd", &names, &ignored);
    struct pollfd *connections = array_new(names.count, sizeof *connections, &ignored);
    for (size_t i = 0; connections != NULL && i < names.count; i++) {
        int64_t number = -1;
        quantity_parse_int(names.items[i], &number);
        int fd = (int)number;
        bool is_mpis = may_be_mpis(fd);
        if (is_mpis && launcher_tell_peer(fd) == PEER_OTHER) {
            connections[(*count)++] = (struct pollfd){.fd = fd, .events = POLLIN};
        } else if (!is_mpis || socket_option(fd, SO_ACCEPTCONN) != 1) {
            close(fd);
        }
    }
    string_list_free(&names);
    return connections;
}

/* Throws away what has come, so that nothing stays queued at a sender. Returns how many hung up. */
static size_t drain(struct pollfd *connections, size_t count)
{
    size_t hung_up = 0;
    int ready = poll(connections, count, POLL_MILLISECONDS);
    for (struct pollfd *each = connections; ready > 0 && each < connections + count; each++) {
        ssize_t got = each->revents != 0 ? recv(each->fd, NULL, MIB, MSG_TRUNC | MSG_DONTWAIT) : 1;
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            each->fd = -1;
            hung_up++;
        }
    }
    return hung_up;
}

/* No connection closes while a job runs, so the first that does tells of its end. */
static void hold(struct pollfd *connections, size_t count, const rank_status *shared)
{
    double ending_since = clock_now();
    for (size_t open = count; open > 0 && clock_now() - ending_since < LINGER_SECONDS;) {
        open -= drain(connections, count);
        if (open == count && access(shared->staging_dir, F_OK) == 0) {
            ending_since = clock_now();
        }
    }
}

static void await_handover(pid_t sender, const struct timespec *patience)
{
    sigset_t handover;
    sigemptyset(&handover);
    sigaddset(&handover, HANDOVER_SIGNAL);
    siginfo_t got = {0};
    while (sigtimedwait(&handover, &got, patience) < 0 ? errno == EINTR : got.si_pid != sender) {
    }
}

static _Noreturn void keep(const rank_status *shared, pid_t supervisor)
{
    prctl(PR_SET_NAME, "socket-keeper");
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor) {
        _exit(MR_FAILED);
    }
    await_handover(supervisor, NULL);
    size_t count = 0;
    struct pollfd *connections = close_all_but_connections(&count);
    kill(supervisor, HANDOVER_SIGNAL);
    hold(connections, count, shared);
    _exit(MR_OK);
}

pid_t socket_keeper_start(const rank_status *shared)
{
    pid_t supervisor = getppid();
    long keeper = syscall(SYS_clone, CLONE_FILES | CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (keeper == 0) {
        keep(shared, supervisor);
    }
    return keeper > 0 ? (pid_t)keeper : 0;
}

void socket_keeper_take_over(pid_t keeper)
{
    if (keeper > 0 && kill(keeper, HANDOVER_SIGNAL) == 0) {
        await_handover(keeper, &(struct timespec){.tv_sec = 1});
    }
}
#else
pid_t socket_keeper_start(const rank_status *shared)
{
    (void)shared;
    return 0;
}

void socket_keeper_take_over(pid_t keeper)
{
    (void)keeper;
}
#endif

bool socket_keeper_is_running(pid_t keeper)
{
    siginfo_t ended = {0};
    return keeper > 0 && waitid(P_PID, (id_t)keeper, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0;
}

void socket_keeper_end(pid_t keeper)
{
    if (keeper > 0 && kill(keeper, SIGKILL) == 0) {
        waitpid(keeper, NULL, 0);
    }
}
