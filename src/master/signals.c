#include "master/state.h"

#include <signal.h>

#include "supervisor/front_link.h"

/* After SIGUSR1, how long running tasks get to finish and be saved. */
#define STOP_SECONDS 15.0

void signals_take(master *self, int number)
{
    if (number != SIGUSR1 && !failure_is_set(&self->why)) {
        front_link_record_signal(number); /* unless it came from there, a node is going down */
    }
    if (self->log.phase >= PHASE_COMMIT) {
        /* Only the commit knows whether it is too late to stop. */
        interrupt_record(&self->context->supervisor->stop, number);
        return;
    }
    if (number != SIGUSR1) {
        self->signals.interrupted = true;
        atomic_store(&self->signals.cancels_plan, true);
        failure_set(&self->why, self->config->checkpoint != NULL ? MR_STOPPED : MR_FAILED, 0,
                    "stopped by signal %d (%s)%s", number, strsignal(number),
                    self->config->checkpoint != NULL ? "; the same command resumes" : "");
    } else if (!self->signals.save_and_stop) {
        self->signals.save_and_stop = true;
        self->signals.deadline = master_now(self) + STOP_SECONDS;
        if (self->config->checkpoint == NULL) {
            say("warning: SIGUSR1 asks the job to save and stop, but it has no --checkpoint: it"
                " goes on");
        }
    }
}

bool signals_want_stop(const master *self)
{
    return self->signals.save_and_stop && self->dirs.checkpoint != NULL;
}

bool signals_stop_job(master *self)
{
    return failure_to_false(
        failure_set(&self->why, MR_STOPPED, 0,
                    "stopped by SIGUSR1, with its work saved in %s; the same command resumes",
                    self->config->checkpoint));
}
