/* A launcher ends the whole job when one of its processes dies. So the process that it starts only
 * supervises a child, which is the rank. When that dies, the supervisor tells the master and calls
 * PMIx_Finalize for it. */
#ifndef SUPERVISOR_SUPERVISOR_H
#define SUPERVISOR_SUPERVISOR_H

#include "base/options.h"
#include "supervisor/rank_status.h"

/* Returns in the child alone. Under a debugger there is no supervisor, and it returns at once. From
 * here on SIGUSR1, SIGTERM, SIGINT and SIGHUP are only recorded in the rank's status. */
rank_status *supervisor_start(const options *given, double worker_timeout, failure *why);

/* The job is over, so whatever happens to this rank now, the supervisor exits with `status`. */
void supervisor_set_exit_status(rank_status *shared, int status);

/* Collective. If a rank dies meanwhile this may hang, until the supervisor kills the process. */
void supervisor_end_mpi(rank_status *shared);

/* Exits once a rank is lost, when MPI_Finalize would hang. */
_Noreturn void supervisor_abandon_mpi(rank_status *shared, int status);

#endif
