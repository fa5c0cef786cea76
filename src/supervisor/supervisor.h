/* A launcher ends the whole job when one of its processes dies. So the process that it starts only
 * guards a child, which is the rank; when that dies the supervisor tells the master, and takes
 * leave of the launcher in its name. */
#ifndef SUPERVISOR_SUPERVISOR_H
#define SUPERVISOR_SUPERVISOR_H

#include "supervisor/rank_status.h"

#include "base/options.h"

/* Returns in the child alone. Under a debugger there is no supervisor, and it returns at once. From
 * here on SIGUSR1, SIGTERM, SIGINT and SIGHUP only leave their number in the watch. */
rank_status *supervisor_start(const options *given, failure *why);

/* The job is over, so whatever happens to this rank now, the supervisor exits with `status`. */
void supervisor_settle(rank_status *shared, int status);

/* Collective. If a rank dies meanwhile, this may not return: the supervisor then ends the process.
 */
void supervisor_end_mpi(rank_status *shared);

/* The way out once a rank is lost, when MPI can no longer be ended collectively. */
_Noreturn void supervisor_abandon_mpi(rank_status *shared, int status);

#endif
