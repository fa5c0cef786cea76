/* With LD_PRELOAD, this node seems to have InfiniBand with a fork-safe stack: no child inherits a
 * page on which MPI has sent or received anything, for as long as that page is mapped. */
#pragma GCC visibility push(default)

#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int access(const char *path, int mode)
{
    return strcmp(path, "/dev/infiniband") == 0 ? 0 : faccessat(AT_FDCWD, path, mode, 0);
}

/* Millrace's buffers are all MPI_BYTE. */
static void register_memory(const void *data, int offset, int size)
{
    uintptr_t start = (uintptr_t)data + (uintptr_t)offset;
    uintptr_t before = start % (uintptr_t)getpagesize();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (size > 0 && madvise((void *)(start - before), before + (size_t)size, MADV_DONTFORK) != 0) {
        abort();
    }
}

static int count_ranks(MPI_Comm comm)
{
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    return ranks;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    register_memory(buf, 0, count);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    register_memory(buf, 0, count);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    register_memory(sendbuf, 0, sendcount);
    register_memory(recvbuf, 0, recvcount * count_ranks(comm));
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    for (int rank = 0; rank < count_ranks(comm); rank++) {
        register_memory(sendbuf, sdispls[rank], sendcounts[rank]);
        register_memory(recvbuf, rdispls[rank], recvcounts[rank]);
    }
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}
