/* What a program that embeds jobs needs besides mr_run, which embed.h adds along with mpi.h. */
#ifndef MILLRACE_HOST_H
#define MILLRACE_HOST_H

#include <millrace/tables.h>

/* In place of input files: `source` is called on every rank and emits, as a map would, from that
 * rank's memory. It may be called again, and must then emit the same. */
MR_API void mr_job_set_source(mr_job *job, mr_hook_fn *source);

/* In place of an output: once all rows are made, `sink` gets each of them exactly once, on the rank
 * that made it, a partition at a time and each in order. It may write to the job's state. */
MR_API void mr_job_set_sink(mr_job *job, mr_row_fn *sink);

/* Likewise for rows with columns. Pairs come as the columns `keys` and `values`. */
MR_API void mr_job_set_batch_sink(mr_job *job, mr_batch_fn *sink);

/* For mr_run alone. */
MR_API mr_status mr_run_on_handle(mr_job *job, int64_t fortran_communicator);

/* A counter's total in the latest run, on every rank; 0 if there is none of that name. */
MR_API int64_t mr_job_counter(const mr_job *job, const char *name);

/* Whether the latest run gave up a rank or an exchange. Collective calls, MPI_Finalize among them,
 * may then hang: end the program with MPI_Abort. */
MR_API bool mr_job_left_mpi_damaged(const mr_job *job);

#endif
