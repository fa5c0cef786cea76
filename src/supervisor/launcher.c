#include "supervisor/launcher.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/quantity.h"

/* The first of these variables that is set, or -1. */
static int64_t first_number(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *text = getenv(names[i]);
        int64_t number = 0;
        if (text != NULL && quantity_parse_int(text, &number)) {
            return number;
        }
    }
    return -1;
}

/* Slurm's variables are also set around an mpirun within an allocation, so they come last. */
static const char *const RANK_NAMES[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                         "SLURM_PROCID"};
static const char *const SIZE_NAMES[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};

static bool is_disregarded;

static int64_t number_in(const char *name)
{
    return first_number(&name, 1);
}

/* Typed at the shell of `srun --pty`, which gives each command a process group. The tasks of a
 * further srun inherit the variable, but not the terminal. */
static bool is_typed_in_task(pid_t task)
{
    if (getenv("SLURM_PTY_PORT") == NULL || getpgrp() == task) {
        return false;
    }
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

/* Every descendant of a Slurm task inherits its variables, so they do not show that copies of this
 * program were started. A command of a task's script or shell runs alone, unless MPI is there to
 * connect it with other tasks. */
static bool is_alone_within_task(void)
{
    pid_t task = (pid_t)number_in("SLURM_TASK_PID");
    bool is_under_mpirun =
        number_in("OMPI_COMM_WORLD_RANK") >= 0 || number_in("MPI_LOCALRANKID") >= 0;
    if (task <= 0 || task == getpid() || is_under_mpirun) {
        return false;
    }
    bool has_mpi = first_number(RANK_NAMES, COUNT_OF(RANK_NAMES) - 1) >= 0;
    return !has_mpi || first_number(SIZE_NAMES, COUNT_OF(SIZE_NAMES)) == 1 ||
           is_typed_in_task(task);
}

/* Decided at the first call, which comes before the supervisor forks. */
static int64_t launcher_number(const char *const *names, size_t count)
{
    static bool is_decided;
    if (!is_decided) {
        is_decided = true;
        is_disregarded |= is_alone_within_task();
    }
    return is_disregarded ? -1 : first_number(names, count);
}

void launcher_disregard(void)
{
    is_disregarded = true;
}

bool launcher_speaks_mpi(void)
{
    return launcher_number(RANK_NAMES, COUNT_OF(RANK_NAMES) - 1) >= 0;
}

bool launcher_is_first_copy(void)
{
    return launcher_number(RANK_NAMES, COUNT_OF(RANK_NAMES)) <= 0;
}

bool launcher_has_other_copies(void)
{
    return launcher_number(SIZE_NAMES, COUNT_OF(SIZE_NAMES)) > 1 || !launcher_is_first_copy();
}

/* Each version of PMIx has its own variable, such as PMIX_SERVER_URI4=NAME;tcp4://HOST:PORT. */
static int launcher_port(void)
{
    static const char PREFIX[] = "PMIX_SERVER_URI";
    for (char **variable = environ; *variable != NULL; variable++) {
        const char *colon = strrchr(*variable, ':');
        int64_t port = 0;
        if (strncmp(*variable, PREFIX, strlen(PREFIX)) == 0 && colon != NULL &&
            quantity_parse_int(colon + 1, &port)) {
            return (int)port;
        }
    }
    return -1;
}

socket_peer launcher_tell_peer(int fd)
{
    struct sockaddr_in6 peer = {0}; /* both families have the port in the same place */
    socklen_t size = sizeof peer;
    if (getpeername(fd, (struct sockaddr *)&peer, &size) != 0 ||
        (peer.sin6_family != AF_INET && peer.sin6_family != AF_INET6)) {
        return PEER_NONE;
    }
    return ntohs(peer.sin6_port) == launcher_port() ? PEER_LAUNCHER : PEER_OTHER;
}

void launcher_send_without_delay(void)
{
    enum {
        EARLY_FILES = 256 /* the connection is among the first that MPI opens */
    };
    for (int fd = 0; fd < EARLY_FILES; fd++) {
        if (launcher_tell_peer(fd) == PEER_LAUNCHER) {
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* only a wish */
        }
    }
}

bool launcher_check_connected(uint32_t ranks, failure *why)
{
    int64_t copies = launcher_number(SIZE_NAMES, COUNT_OF(SIZE_NAMES));
    return ranks > 1 || copies <= 1 ||
           refuse(why,
                  "%lld copies were started, but MPI does not connect them, so each would run the"
                  " whole job: use srun --mpi=pmix, or the mpirun of the MPI that Millrace was"
                  " built with; for a separate job in each task, have srun start a script that"
                  " runs the command without exec",
                  (long long)copies);
}
