/* How ranks that serve many jobs hear of the next one, without using a core while they wait. */
#ifndef COMM_IDLE_BROADCAST_H
#define COMM_IDLE_BROADCAST_H

#include "base/buffer.h"
#include "comm/comm.h"

/* Collective. Appends rank 0's `message` to the empty one of each other rank. A rank fails once
 * `gives_up` says so, and MPI is then damaged. */
bool comm_idle_broadcast(comm *ranks, buffer *message, bool (*gives_up)(void), failure *why);

#endif
