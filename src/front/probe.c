#include "front/probe.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "front/reaper.h"

enum {
    MOST_AT_ONCE = 32,
    MOST_TRIES = 2 /* launchers that start together now and then trip over each other */
};

typedef struct probe {
    node *target; /* NULL while it is free */
    probe_moment moment;
    double deadline;
    pid_t reaper;
    int tries;
} probe;

static void start(const launch_plan *plan, probe *self, failure *why)
{
    launch_command command = {0};
    self->tries++;
    self->reaper = launch_plan_probe_command(plan, self->target, self->moment, &command, why)
                       ? reaper_start(&(reaper_request){&command, -1, -1, -1}, why)
                       : -1;
    self->target = self->reaper > 0 ? self->target : NULL;
    launch_command_free(&command);
}

static void check(launch_plan *plan, probe *self, failure *why)
{
    int status = -1;
    bool is_late = failure_is_set(why) || clock_now() > self->deadline;
    if (waitpid(self->reaper, &status, WNOHANG) == 0) {
        if (is_late) {
            reaper_stop(self->reaper);
        }
    } else if (status != 0 && !is_late && self->tries < MOST_TRIES) {
        start(plan, self, why);
    } else {
        bool is_down = status != 0 || is_late;
        plan->nodes.losses += is_down && !self->target->is_down;
        self->target->is_down = is_down;
        self->target = NULL;
    }
}

bool probe_nodes(launch_plan *plan, probe_moment moment, double seconds, const interrupt *stop,
                 failure *why)
{
    probe probes[MOST_AT_ONCE] = {0};
    size_t next = 0;
    for (bool is_busy = true; is_busy; clock_sleep(0.01)) {
        is_busy = false;
        interrupt_check(stop, why);
        for (probe *each = probes; each < probes + MOST_AT_ONCE; each++) {
            if (each->target != NULL) {
                check(plan, each, why);
            }
            if (each->target == NULL && next < plan->nodes.count && !failure_is_set(why)) {
                *each =
                    (probe){&plan->nodes.items[next++], moment, .deadline = clock_now() + seconds};
                start(plan, each, why);
            }
            is_busy |= each->target != NULL;
        }
    }
    return !failure_is_set(why);
}
