/* A launcher ends the whole job when one of its processes dies. So the process that it starts only
 * guards a child, which is the rank; when that dies the guardian tells the master, and stays. */
#ifndef CLI_GUARDIAN_H
#define CLI_GUARDIAN_H

#include "worker/watch.h"

#include "base/failure.h"

/* Returns in the child alone. Under a debugger there is no guardian, and it returns at once. From
 * here on SIGUSR1, SIGTERM, SIGINT and SIGHUP only leave their number in the watch. */
watch *guardian_start(const mr_job *job, failure *why);

/* The job is over, so whatever happens to this rank now, the guardian exits with `status`. */
void guardian_settle(watch *shared, int status);

#endif
