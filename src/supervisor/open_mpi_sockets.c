#include "supervisor/open_mpi.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "supervisor/child.h"
#include "supervisor/pmix.h"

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
static bool may_belong_to_mpi(int fd)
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
        bool is_mpi = may_belong_to_mpi(fd);
        if (is_mpi && pmix_identify_peer(fd) == PEER_OTHER) {
            connections[(*count)++] = (struct pollfd){.fd = fd, .events = POLLIN};
        } else if (!is_mpi || socket_option(fd, SO_ACCEPTCONN) != 1) {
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

/* No connection closes while a job runs, so the first that does marks its end. */
static void drain_until_job_ends(struct pollfd *connections, size_t count,
                                 const rank_status *shared)
{
    double ending_since = clock_now();
    for (size_t open = count; open > 0 && clock_now() - ending_since < LINGER_SECONDS;) {
        open -= drain(connections, count);
        if (open == count && access(shared->staging_dir, F_OK) == 0) {
            ending_since = clock_now();
        }
    }
}

static void await_handover(pid_t sender, const struct timespec *timeout)
{
    sigset_t handover;
    sigemptyset(&handover);
    sigaddset(&handover, HANDOVER_SIGNAL);
    siginfo_t got = {0};
    while (sigtimedwait(&handover, &got, timeout) < 0 ? errno == EINTR : got.si_pid != sender) {
    }
}

static _Noreturn void run_keeper(const rank_status *shared, pid_t supervisor)
{
    prctl(PR_SET_NAME, "socket-keeper");
    child_die_with_parent(supervisor);
    await_handover(supervisor, NULL);
    size_t count = 0;
    struct pollfd *connections = close_all_but_connections(&count);
    kill(supervisor, HANDOVER_SIGNAL);
    drain_until_job_ends(connections, count, shared);
    _exit(MR_OK);
}

pid_t open_mpi_sockets_start(const rank_status *shared)
{
    pid_t supervisor = getppid();
    long keeper = syscall(SYS_clone, CLONE_FILES | CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (keeper == 0) {
        run_keeper(shared, supervisor);
    }
    return keeper > 0 ? (pid_t)keeper : 0;
}

void open_mpi_sockets_take_over(pid_t keeper)
{
    if (keeper > 0 && kill(keeper, HANDOVER_SIGNAL) == 0) {
        await_handover(keeper, &(struct timespec){.tv_sec = 1});
    }
}
