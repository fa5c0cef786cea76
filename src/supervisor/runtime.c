#include "supervisor/runtime.h"

#include <signal.h>

#include "base/array.h"
#include "supervisor/mpich.h"
#include "supervisor/open_mpi.h"
#include "supervisor/pmix.h"

bool runtime_start(comm_handle *world, uint32_t *ranks, failure *why)
{
    /* MPI answers a crash with a page of text, which the supervisor says in a line. The other
     * signals stop a job. */
    static const int OURS[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL, SIGABRT,
                               SIGUSR1, SIGHUP, SIGTERM, SIGINT};
    struct sigaction before[COUNT_OF(OURS)];
    for (size_t i = 0; i < COUNT_OF(OURS); i++) {
        sigaction(OURS[i], NULL, &before[i]);
    }
    pmix_configure_hwloc();
    open_mpi_configure();
    mpich_configure();
    bool ok = comm_start_mpi(world, ranks, why);
    pmix_set_nodelay();
    for (size_t i = 0; i < COUNT_OF(OURS); i++) {
        sigaction(OURS[i], &before[i], NULL);
    }
    return ok;
}

bool runtime_survives_loss(void)
{
    return open_mpi_survives_loss();
}
