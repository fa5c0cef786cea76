/* Open MPI 4.1 cannot bear a TCP connection that breaks while it sends: it aborts, or corrupts its
 * event list and spins. So a keeper process shares the rank's file table, and when the rank dies it
 * holds the connections open and drains them. To MPI, a dead rank is then only a silent one. */
#ifndef SUPERVISOR_SOCKET_KEEPER_H
#define SUPERVISOR_SOCKET_KEEPER_H

#include <sys/types.h>

#include "supervisor/rank_status.h"

/* In the rank, while it has one thread and all signals blocked. The keeper is a child of the
 * supervisor and dies with it. Returns 0 where the system cannot make one. */
pid_t socket_keeper_start(const rank_status *shared);

/* In the supervisor, once the rank has ended. Returns when all its other files are closed. The
 * keeper exits when the job is over. */
void socket_keeper_take_over(pid_t keeper);

bool socket_keeper_is_running(pid_t keeper);

/* The supervisor's last act, so that it leaves no zombie. */
void socket_keeper_end(pid_t keeper);

#endif
