/* Signals that ask the job to stop, from any rank. */
#ifndef MASTER_SIGNALS_H
#define MASTER_SIGNALS_H

#include "master/master.h"

typedef struct stop_signals {
    bool interrupted;
    bool save_and_stop;       /* SIGUSR1 */
    atomic_bool cancels_plan; /* of a farm */
    double deadline;          /* for running tasks to be saved */
} stop_signals;

void signals_take(master *self, int number);

/* Whether SIGUSR1 has come, and there is a checkpoint to save to. */
bool signals_want_stop(const master *self);

/* Ends the job as stopped by SIGUSR1. Returns false. */
bool signals_stop_job(master *self);

#endif
