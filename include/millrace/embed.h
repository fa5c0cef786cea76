/* Running a job inside a program that has started MPI itself. The library then installs no signal
 * handler, never exits and never aborts. */
#ifndef MILLRACE_EMBED_H
#define MILLRACE_EMBED_H

#include <mpi.h>

#include <millrace/millrace.h>

/* In place of input files: `source` is called on every rank and emits, as a map would, from that
 * rank's memory. It may be called again, and must then emit the same. */
MR_API void mr_job_set_source(mr_job *job, mr_hook_fn *source);

/* In place of an output: once all rows are made, `sink` gets each of them exactly once, on the rank
 * that made it, a partition at a time and each in order. It may write to the job's state. */
MR_API void mr_job_set_sink(mr_job *job, mr_row_fn *sink);

/* For mr_run alone. */
MR_API mr_status mr_run_on_handle(mr_job *job, int64_t fortran_communicator);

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

/* A counter's total in the latest run, on every rank; 0 if there is none of that name. */
MR_API int64_t mr_job_counter(const mr_job *job, const char *name);

/* Whether the latest run gave up a rank or an exchange. Collective calls, MPI_Finalize among them,
 * may then hang: end the program with MPI_Abort. */
MR_API bool mr_job_left_mpi_damaged(const mr_job *job);

#endif
