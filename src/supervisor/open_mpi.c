#include "supervisor/open_mpi.h"

#include <signal.h>
#include <stdlib.h>

#include "base/array.h"

bool open_mpi_needs_no_network(void)
{
    const char *all = getenv("OMPI_COMM_WORLD_SIZE");
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all != NULL && here != NULL && strcmp(all, here) == 0 &&
           getenv("OMPI_MCA_pml") == NULL && getenv("OMPI_MCA_btl") == NULL &&
           getenv("OMPI_MCA_mtl") == NULL;
}

/* The user's own settings win. */
static void set_defaults(void)
{
    setenv("OMPI_MCA_mpi_ft_enable", "1", 0);      /* or version 5 aborts when a TCP peer dies */
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0); /* no banner for the abort after a loss */
    /* Probing for fast networks takes a third of the start, and one node has no use for them. */
    if (comm_open_mpi_version() > 0 && open_mpi_needs_no_network()) {
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", comm_open_mpi_version() >= 5 ? "self,sm" : "self,vader", 0);
    }
}

bool open_mpi_start(comm_handle *world, uint32_t *ranks, failure *why)
{
    /* Open MPI's handlers answer a crash with a page of text. The supervisor says it in a line. */
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    struct sigaction before[COUNT_OF(CRASHES)];
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++) {
        sigaction(CRASHES[i], NULL, &before[i]);
    }
    set_defaults();
    bool ok = comm_start_mpi(world, ranks, why);
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++) {
        sigaction(CRASHES[i], &before[i], NULL);
    }
    return ok;
}
