#include "supervisor/launcher.h"

#include <stdlib.h>

#include "base/quantity.h"
#include "supervisor/slurm.h"

static const char *const MPIRUN_RANK[] = {"OMPI_COMM_WORLD_RANK", "MPI_LOCALRANKID", NULL};
static const char *const MPI_RANK[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", NULL};
/* Slurm's variables are also set around an mpirun within an allocation, so they come last. */
static const char *const ANY_RANK[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                       "SLURM_PROCID", NULL};
static const char *const ANY_SIZE[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                       NULL};

static bool is_ignored;

/* The first of these variables that is set, or -1. */
static int64_t first_number(const char *const *names)
{
    for (; *names != NULL; names++) {
        const char *text = getenv(*names);
        int64_t number = 0;
        if (text != NULL && quantity_parse_int(text, &number)) {
            return number;
        }
    }
    return -1;
}

/* Whether the launcher counts is decided at the first call, before the supervisor forks. */
static int64_t launcher_number(const char *const *names)
{
    static bool is_decided;
    if (!is_decided) {
        is_decided = true;
        bool has_mpi_peers = first_number(MPI_RANK) >= 0 && first_number(ANY_SIZE) != 1;
        is_ignored |= first_number(MPIRUN_RANK) < 0 && slurm_runs_alone_in_task(has_mpi_peers);
    }
    return is_ignored ? -1 : first_number(names);
}

void launcher_ignore(void)
{
    is_ignored = true;
}

bool launcher_speaks_mpi(void)
{
    return launcher_number(MPI_RANK) >= 0;
}

bool launcher_is_first_copy(void)
{
    return launcher_number(ANY_RANK) <= 0;
}

bool launcher_has_other_copies(void)
{
    return launcher_number(ANY_SIZE) > 1 || !launcher_is_first_copy();
}

uint32_t launcher_copy_number(void)
{
    return launcher_is_first_copy() ? 0 : (uint32_t)launcher_number(ANY_RANK);
}

uint32_t launcher_copy_count(void)
{
    int64_t copies = launcher_number(ANY_SIZE);
    return copies > 1 ? (uint32_t)copies : 1;
}

bool launcher_check_connected(uint32_t ranks, failure *why)
{
    int64_t copies = launcher_number(ANY_SIZE);
    return ranks > 1 || copies <= 1 ||
           refuse(why,
                  "%lld copies were started, but MPI does not connect them, so each would run the"
                  " whole job: use srun --mpi=pmix, or the mpirun of the MPI that Millrace was"
                  " built with; for a separate job in each task, have srun start a script that"
                  " runs the command without exec",
                  (long long)copies);
}
