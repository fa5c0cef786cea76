#include "comm/internal.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/region.h"

bool mpi_check(int code, const char *purpose, failure *why)
{
    if (code == MPI_SUCCESS) {
        return true;
    }
    char text[MPI_MAX_ERROR_STRING] = "an unknown error";
    int size = 0;
    MPI_Error_string(code, text, &size);
    return fail(why, "MPI cannot %s: %s", purpose, text);
}

bool mpi_allgather(MPI_Comm ranks, const void *mine, int size, void *all, const char *purpose,
                   failure *why)
{
    int count = 0;
    region memory = {0};
    bool ok = mpi_check(MPI_Comm_size(ranks, &count), purpose, why);
    size_t total = (size_t)count * (size_t)size;
    ok = ok && region_ensure(&memory, total + (size_t)size, why) &&
         mpi_check(MPI_Allgather(memcpy(memory.data + total, mine, (size_t)size), size, MPI_BYTE,
                                 memory.data, size, MPI_BYTE, ranks),
                   purpose, why);
    if (ok) {
        memcpy(all, memory.data, total);
    }
    region_free(&memory);
    return ok;
}

static bool duplicate(comm *ranks, MPI_Comm parent, failure *why)
{
    int rank = 0;
    int size = 0;
    int *last_tag = NULL;
    int found = 0;
    bool ok =
        mpi_check(MPI_Comm_dup(parent, &ranks->mpi), "duplicate the communicator", why) &&
        mpi_check(MPI_Comm_set_errhandler(ranks->mpi, MPI_ERRORS_RETURN), "return errors", why) &&
        mpi_check(MPI_Comm_dup(ranks->mpi, &ranks->collective), "duplicate the communicator",
                  why) &&
        mpi_check(MPI_Comm_rank(ranks->mpi, &rank), "tell this rank", why) &&
        mpi_check(MPI_Comm_size(ranks->mpi, &size), "count the ranks", why) &&
        mpi_check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &last_tag, &found),
                  "tell its largest tag", why);
    ranks->rank = (uint32_t)rank;
    ranks->size = (uint32_t)size;
    ranks->last_tag = found ? *last_tag : INT16_MAX;
    return ok;
}

static bool find_nodes(comm *ranks, failure *why)
{
    uint64_t mine = hash_bytes(mr_string(ranks->host_name), 0);
    uint64_t *hosts = array_new(ranks->size, sizeof *hosts, why);
    bool ok = hosts != NULL &&
              (ranks->size == 1 ||
               mpi_allgather(ranks->mpi, &mine, sizeof mine, hosts, "gather the host names", why));
    /* The distinct hosts collect at the front. Neighbours mostly share one, so look backwards. */
    for (uint32_t rank = 0; ok && rank < ranks->size; rank++) {
        uint32_t after = ranks->node_count;
        while (after > 0 && hosts[after - 1] != hosts[rank]) {
            after--;
        }
        if (after == 0) {
            hosts[ranks->node_count++] = hosts[rank];
            after = ranks->node_count;
        }
        ranks->nodes[rank] = after - 1;
    }
    free(hosts);
    return ok;
}

comm *comm_open(comm_handle handle, failure *why)
{
    comm *ranks = array_new(1, sizeof *ranks, why);
    if (ranks == NULL) {
        return NULL;
    }
    *ranks = (comm){.mpi = MPI_COMM_NULL, .collective = MPI_COMM_NULL, .size = 1};
    bool ok = (handle == COMM_ALONE || duplicate(ranks, MPI_Comm_f2c((MPI_Fint)handle), why)) &&
              (gethostname(ranks->host_name, HOST_NAME_SIZE - 1) == 0 ||
               fail_errno(why, "cannot get the host name"));
    if (ok) {
        ranks->nodes = array_new(ranks->size, sizeof *ranks->nodes, why);
        ranks->lost = array_new(ranks->size, sizeof *ranks->lost, why);
    }
    if (ranks->nodes == NULL || ranks->lost == NULL || !find_nodes(ranks, why)) {
        ranks->any_lost = true;
        comm_close(ranks);
        return NULL;
    }
    return ranks;
}

void comm_close(comm *ranks)
{
    if (ranks == NULL) {
        return;
    }
    if (ranks->collective != MPI_COMM_NULL && !ranks->any_lost) {
        MPI_Comm_free(&ranks->collective);
        MPI_Comm_free(&ranks->mpi);
    }
    free(ranks->nodes);
    free(ranks->lost);
    free(ranks);
}

uint32_t comm_rank(const comm *ranks)
{
    return ranks->rank;
}

uint32_t comm_size(const comm *ranks)
{
    return ranks->size;
}

uint32_t comm_node_count(const comm *ranks)
{
    return ranks->node_count;
}

uint32_t comm_node_of(const comm *ranks, uint32_t rank)
{
    return ranks->nodes[rank];
}

static uint32_t neighbours_below(const comm *ranks, uint32_t end)
{
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < end; rank++) {
        count += ranks->nodes[rank] == ranks->nodes[ranks->rank];
    }
    return count;
}

uint32_t comm_ranks_on_my_node(const comm *ranks)
{
    return neighbours_below(ranks, ranks->size);
}

bool comm_leads_node(const comm *ranks)
{
    return neighbours_below(ranks, ranks->rank) == 0;
}

const char *comm_host_name(const comm *ranks)
{
    return ranks->host_name;
}

bool comm_allreduce_min(comm *ranks, uint64_t *number, failure *why)
{
    uint64_t mine = *number;
    return ranks->size == 1 ||
           mpi_check(MPI_Allreduce(&mine, number, 1, MPI_UINT64_T, MPI_MIN, ranks->mpi),
                     "compare the ranks' settings", why);
}

void comm_lose_rank(comm *ranks, uint32_t rank)
{
    ranks->lost[rank] = true;
    ranks->any_lost = true;
}

bool comm_rank_is_lost(const comm *ranks, uint32_t rank)
{
    return ranks->lost[rank];
}
