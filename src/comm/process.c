/* Starting and ending MPI, for a program that leaves that to us. */
#include "comm/internal.h"

#include <unistd.h>

int comm_open_mpi_version(void)
{
#ifdef OMPI_MAJOR_VERSION
    return OMPI_MAJOR_VERSION;
#else
    return 0;
#endif
}

const char *comm_launcher(void)
{
    return MILLRACE_LAUNCHER;
}

bool comm_start_mpi(comm_handle *world, uint32_t *ranks, failure *why)
{
    int level = 0;
    int size = 0;
    if (!mpi_check(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level), "start", why) ||
        !mpi_check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "start", why) ||
        !mpi_check(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN), "start", why) ||
        !mpi_check(MPI_Comm_size(MPI_COMM_WORLD, &size), "count the ranks", why)) {
        return false;
    }
    *world = MPI_Comm_c2f(MPI_COMM_WORLD);
    *ranks = (uint32_t)size;
    return level >= MPI_THREAD_FUNNELED || fail(why, "this MPI was built without thread support");
}

bool comm_allgather(comm_handle world, const void *mine, int size, void *all, failure *why)
{
    return mpi_allgather(MPI_Comm_f2c((MPI_Fint)world), mine, size, all,
                         "compare the ranks' commands", why);
}

void comm_end_mpi(void)
{
    MPI_Finalize(); /* the outcome is decided, and an error here cannot change it */
}

_Noreturn void comm_abort_mpi(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
}
