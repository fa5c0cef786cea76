#include "supervisor/slurm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/quantity.h"

/* Typed at the shell of `srun --pty`, which gives each command a process group. The tasks of a
 * further srun inherit the variable, but not the terminal. */
static bool is_interactive(int64_t task)
{
    if (getenv("SLURM_PTY_PORT") == NULL || getpgrp() == task) {
        return false;
    }
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && close(terminal) == 0;
}

bool slurm_runs_alone_in_task(bool has_mpi_peers)
{
    const char *text = getenv("SLURM_TASK_PID");
    int64_t task = 0;
    return text != NULL && quantity_parse_int(text, &task) && task > 0 && task != getpid() &&
           (!has_mpi_peers || is_interactive(task));
}
