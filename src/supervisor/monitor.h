/* A supervisor while its rank lives: it catches signals, and kills a rank
 * that would otherwise hold up the job for ever. */
#ifndef SUPERVISOR_MONITOR_H
#define SUPERVISOR_MONITOR_H

#include <signal.h>
#include <sys/types.h>

#include "base/options.h"
#include "supervisor/rank_status.h"

#define MONITOR_POLL_SECONDS 0.1
/* How long a rank waits for the others in MPI_Finalize, which one that has just died never calls.
 */
#define FINALIZE_SECONDS 10.0

typedef struct monitor {
    const options *given;
    const rank_status *shared;
    pid_t child;
    pid_t launcher;
    sigset_t sleep_mask;
    double timeout;       /* --worker-timeout */
    double fatal_silence; /* for which the child was killed, or 0 */
} monitor;

/* For rank and supervisor alike: the signals that stop a job are only recorded in `shared`. */
void monitor_catch_signals(rank_status *shared);

/* Whether SIGTERM, SIGINT or SIGHUP has come. */
bool monitor_is_terminating(void);

/* Call these with all signals blocked. The sleep returns the time that passed, less any for which
 * this process was itself suspended; the wait returns the rank's wait status. */
double monitor_sleep(monitor *self);
int monitor_wait_for_rank(monitor *self);

#endif
