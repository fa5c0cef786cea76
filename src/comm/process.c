/* Starting and ending MPI, for a program that leaves that to us. */
#include "comm/internal.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"

bool comm_needs_no_network(void)
{
    const char *all = getenv("OMPI_COMM_WORLD_SIZE");
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all != NULL && here != NULL && strcmp(all, here) == 0 &&
           getenv("OMPI_MCA_pml") == NULL && getenv("OMPI_MCA_btl") == NULL &&
           getenv("OMPI_MCA_mtl") == NULL;
}

void configure_hwloc(void)
{
    setenv("HWLOC_LIBXML", "0", 0);
}

/* These are only wishes, and the user's own settings win. */
static void configure_open_mpi(void)
{
    setenv("OMPI_MCA_mpi_ft_enable", "1", 0);      /* or version 5 aborts when a TCP peer dies */
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0); /* no banner for the abort after a loss */
    configure_hwloc();
    /* Probing for fast networks takes a third of the start, and one node has no use for them. */
    if (comm_needs_no_network()) {
        setenv("OMPI_MCA_pml", "ob1", 0);
#ifdef OMPI_MAJOR_VERSION
        setenv("OMPI_MCA_btl", OMPI_MAJOR_VERSION >= 5 ? "self,sm" : "self,vader", 0);
#endif
    }
}

/* Open MPI answers a crash with a page of text. The supervisor says it in a line. */
static int start_keeping_crash_handlers(int *level)
{
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    struct sigaction before[COUNT_OF(CRASHES)];
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++) {
        sigaction(CRASHES[i], NULL, &before[i]);
    }
    int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, level);
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++) {
        sigaction(CRASHES[i], &before[i], NULL);
    }
    return code;
}

bool comm_start_mpi(comm_handle *world, uint32_t *ranks, failure *why)
{
    int level = 0;
    int size = 0;
    configure_open_mpi();
    if (!mpi_check(start_keeping_crash_handlers(&level), "start", why) ||
        !mpi_check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "start", why) ||
        !mpi_check(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN), "start", why) ||
        !mpi_check(MPI_Comm_size(MPI_COMM_WORLD, &size), "count the ranks", why)) {
        return false;
    }
    *world = MPI_Comm_c2f(MPI_COMM_WORLD);
    *ranks = (uint32_t)size;
    return level >= MPI_THREAD_FUNNELED || fail(why, "this MPI was built without thread support");
}

bool comm_gather_at_start(comm_handle world, const void *mine, int size, void *all, failure *why)
{
    return mpi_check(
        MPI_Allgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, MPI_Comm_f2c((MPI_Fint)world)),
        "compare the ranks' commands", why);
}

void comm_end_mpi(void)
{
    MPI_Finalize(); /* the outcome is settled, and an error here cannot change it */
}

_Noreturn void comm_abort_mpi(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
}
