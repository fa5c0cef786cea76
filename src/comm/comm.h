/* The ranks of one run. A rank that is alone makes no MPI call at all. */
#ifndef COMM_COMM_H
#define COMM_COMM_H

#include "base/failure.h"

/* An MPI communicator as MPI_Comm_c2f gives it, so that other layers need no mpi.h. */
typedef int64_t comm_handle;
#define COMM_ALONE INT64_MIN

/* For a program that leaves MPI to us. */
bool comm_start_mpi(comm_handle *world, uint32_t *ranks, failure *why);
void comm_end_mpi(void);

/* Collective and blocking: fills `all` with each rank's `size` bytes. */
bool comm_allgather(comm_handle world, const void *mine, int size, void *all, failure *why);

/* The major version of the Open MPI that this was built with, or 0 for another MPI. */
int comm_open_mpi_version(void);

/* The path that this MPI's own mpiexec had at the time of the build. */
const char *comm_launcher(void);

/* Has the launcher end every process of the job. Open MPI keeps the status, even 0. */
_Noreturn void comm_abort_mpi(int status);

typedef struct comm comm;

/* Collective. It works on a duplicate, so it never meets the host's messages. */
comm *comm_open(comm_handle handle, failure *why);

/* Collective, unless a rank was lost. */
void comm_close(comm *ranks);

uint32_t comm_rank(const comm *ranks);
uint32_t comm_size(const comm *ranks);

/* Nodes are told apart by host name, and numbered in the order of their first ranks. */
uint32_t comm_node_count(const comm *ranks);
uint32_t comm_node_of(const comm *ranks, uint32_t rank);
uint32_t comm_ranks_on_my_node(const comm *ranks);
bool comm_leads_node(const comm *ranks);
const char *comm_host_name(const comm *ranks);

/* Collective and blocking: for the start, before failures are detected. */
bool comm_allreduce_min(comm *ranks, uint64_t *number, failure *why);

/* From here on exchanges leave this rank out. */
void comm_lose_rank(comm *ranks, uint32_t rank);
bool comm_rank_is_lost(const comm *ranks, uint32_t rank);

#endif
