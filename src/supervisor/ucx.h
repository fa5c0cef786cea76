/* Settings for UCX, the usual transport on InfiniBand under both Open MPI and MPICH. */
#ifndef SUPERVISOR_UCX_H
#define SUPERVISOR_UCX_H

/* UCX prints its warnings on standard output, among a job's rows, answers a crash with a backtrace,
 * and takes SIGHUP as a request for debug output. This turns all three off, unless the user has set
 * them. Call it before any signal is caught. */
void ucx_configure(void);

#endif
