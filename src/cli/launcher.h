/* What the environment says about how this process was started. */
#ifndef CLI_LAUNCHER_H
#define CLI_LAUNCHER_H

#include "base/failure.h"

/* Whether a launcher that MPI can talk to started it. Without one, MPI is never started. */
bool launcher_speaks_mpi(void);

/* False for all but one of the copies that a launcher started. */
bool launcher_is_first_copy(void);

/* The TCP port on which the launcher serves its ranks, or -1. */
int launcher_port(void);

/* Refuses copies that were started together, but of which MPI joins only `ranks`. */
bool launcher_check_connected(uint32_t ranks, failure *why);

#endif
