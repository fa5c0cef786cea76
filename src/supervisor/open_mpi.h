/* Settings and workarounds for starting Open MPI. They do no harm to another MPI. */
#ifndef SUPERVISOR_OPEN_MPI_H
#define SUPERVISOR_OPEN_MPI_H

#include "comm/comm.h"

/* Before MPI starts: whether the ranks will talk through shared memory and nothing else. */
bool open_mpi_needs_no_network(void);

/* Wraps comm_start_mpi. */
bool open_mpi_start(comm_handle *world, uint32_t *ranks, failure *why);

#endif
