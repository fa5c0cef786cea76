/* Settings and workarounds for Open MPI. They do no harm to another MPI. */
#ifndef SUPERVISOR_OPEN_MPI_H
#define SUPERVISOR_OPEN_MPI_H

#include <sys/types.h>

#include "comm/comm.h"
#include "supervisor/rank_status.h"

/* Before MPI starts: whether the ranks will talk through shared memory and nothing else. */
bool open_mpi_needs_no_network(void);

/* Before MPI starts. The user's own settings win. */
void open_mpi_configure(void);

/* Once MPI runs: whether this is version 4 or 5, over shared memory and TCP alone. */
bool open_mpi_survives_loss(void);

/* Open MPI 4.1 aborts or spins when a TCP connection breaks during a send. So a process,
 * socket-keeper, shares the rank's file table, and when the rank dies it holds the connections open
 * and drains them. To MPI, a dead rank is then only a silent one. */

/* Call it in the rank, while that has one thread and all signals blocked. The new process is a
 * child of the supervisor and dies with it. Returns 0 if it cannot be started. */
pid_t open_mpi_sockets_start(const rank_status *shared);

/* Call it in the supervisor, once the rank has ended. Returns when the rank's other files are
 * closed. The process exits when the job is over. */
void open_mpi_sockets_take_over(pid_t keeper);

#endif
