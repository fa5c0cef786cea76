/* What the files of this layer share, and no other layer sees.
 *
 * A fork-safe RDMA stack marks the pages of any buffer that it sends or receives MADV_DONTFORK, for
 * as long as they are mapped, and an isolated task then lacks them. So MPI is given regions, never
 * the heap or a stack, and a task reads none of those regions. */
#ifndef COMM_INTERNAL_H
#define COMM_INTERNAL_H

#include <mpi.h>

#include "comm/comm.h"

enum {
    TAG_UP,   /* to the master */
    TAG_DOWN, /* from it */
    TAG_TREE, /* broadcasts, and their acknowledgements */
    FIRST_EXCHANGE_TAG,
    HOST_NAME_SIZE = 256
};

struct comm {
    MPI_Comm mpi; /* MPI_COMM_NULL when alone */
    /* A second one, because after a death Open MPI 5 drops the messages of a collective, and then
     * holds back for ever all that follow them on the same communicator. */
    MPI_Comm collective;
    uint32_t rank;
    uint32_t size;
    int last_tag;
    char host_name[HOST_NAME_SIZE];
    uint32_t *nodes;
    uint32_t node_count;
    bool *lost;
    bool any_lost;
};

/* Collective and blocking: fills `all` with each rank's `size` bytes. */
bool mpi_allgather(MPI_Comm ranks, const void *mine, int size, void *all, const char *purpose,
                   failure *why);

/* For `return mpi_check(MPI_Call(...), "do something", why)`. */
bool mpi_check(int code, const char *purpose, failure *why);

#endif
