/* The MPI library and transport in use. Each has a file for its workarounds: open_mpi.c, mpich.c
 * and ucx.c. */
#ifndef SUPERVISOR_RUNTIME_H
#define SUPERVISOR_RUNTIME_H

#include "comm/comm.h"

#define FATAL_LOSS_ADVICE "; this MPI cannot go on without it, but --ranks would launch again"

/* Collective. Starts MPI, which gets to handle no signal. */
bool runtime_start(comm_handle *world, uint32_t *ranks, failure *why);

/* Once MPI runs: whether it is known to keep working when a rank dies or freezes. Where it is not,
 * a loss ends the launch. */
bool runtime_survives_loss(void);

#endif
