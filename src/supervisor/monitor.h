/* A supervisor while its rank lives: it takes signals, relays errors, and ends a rank that would
 * otherwise hold up the job for ever. */
#ifndef SUPERVISOR_MONITOR_H
#define SUPERVISOR_MONITOR_H

#include <signal.h>
#include <sys/types.h>

#include "base/options.h"
#include "supervisor/rank_status.h"
#include "supervisor/stderr_filter.h"

#define VIGIL_NAP_SECONDS 0.1
/* How long a rank waits for the others to leave MPI, which one that has just died never will. */
#define LEAVING_SECONDS 10.0

typedef struct vigil {
    const options *given;
    const rank_status *shared;
    pid_t child;
    pid_t launcher;
    relay errors;
    sigset_t while_asleep;
    double timeout;
    double fatal_silence; /* for which the child was killed, or 0 */
} vigil;

/* For rank and supervisor alike: the signals that stop a job only leave their number in the watch.
 */
void vigil_catch_signals(rank_status *shared);

/* A signal that is ignored, as under nohup, stays so. */
void vigil_handle(int number, void (*handler)(int));

/* Whether SIGTERM, SIGINT or SIGHUP has come. */
bool vigil_is_told_to_end(void);

/* Call these with all signals blocked. A nap returns the time that passed, less any for which this
 * process was itself suspended; the wait returns the rank's wait status. */
double vigil_nap(vigil *self);
int vigil_wait_for_rank(vigil *self);

#endif
