/* Every descendant of a Slurm task inherits its variables, so they do not show that srun started
 * copies of this program. */
#ifndef SUPERVISOR_SLURM_H
#define SUPERVISOR_SLURM_H

#include <stdbool.h>

/* Whether this is a command of a task's script or shell, and MPI is not to connect it to others. */
bool slurm_runs_alone_in_task(bool has_mpi_peers);

#endif
