/* How this process was started, as the launcher's environment variables tell. */
#ifndef SUPERVISOR_LAUNCHER_H
#define SUPERVISOR_LAUNCHER_H

#include "base/failure.h"

/* Whether a launcher that MPI can talk to started it. Without one, MPI is never started. */
bool launcher_speaks_mpi(void);

/* False for all but one of the copies that a launcher started. */
bool launcher_is_first_copy(void);

/* Whether a launcher started other copies beside it. */
bool launcher_has_other_copies(void);

/* This copy's number, from 0, and how many there are. */
uint32_t launcher_copy_number(void);
uint32_t launcher_copy_count(void);

/* From here on this process is taken to have no launcher. */
void launcher_ignore(void);

/* Refuses copies that were started together, but of which MPI joins only `ranks`. */
bool launcher_check_connected(uint32_t ranks, failure *why);

#endif
