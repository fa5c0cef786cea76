/* Running a job inside a program that has started MPI itself. The library then installs no signal
 * handler, never exits and never aborts. */
#ifndef MILLRACE_EMBED_H
#define MILLRACE_EMBED_H

#include <mpi.h>

#include <millrace/host.h>
#include <millrace/millrace.h>

/* Runs the job on the ranks of `comm`, and returns the same status on each; mr_job_error has the
 * cause. Collective. Callbacks run on a thread of the library's and must not call MPI, so start MPI
 * with MPI_THREAD_FUNNELED or more. A job may be run any number of times. */
static inline mr_status mr_run(mr_job *job, MPI_Comm comm)
{
    int started = 0;
    if (MPI_Initialized(&started) != MPI_SUCCESS || !started || comm == MPI_COMM_NULL) {
        mr_job_refuse(job, "mr_run needs MPI to be started, and a communicator");
        return MR_REFUSED;
    }
    return mr_run_on_handle(job, MPI_Comm_c2f(comm));
}

#endif
