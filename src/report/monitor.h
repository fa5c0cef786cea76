/* All that a run tells its user about itself: progress, the summary, --stats and --report. */
#ifndef REPORT_MONITOR_H
#define REPORT_MONITOR_H

#include "job/settings.h"
#include "report/event_log.h"

typedef struct monitor monitor;

/* It borrows all three. `job` may be NULL in a run that cannot start. */
monitor *monitor_new(const mr_job *job, const settings *config, const event_log *log, failure *why);
void monitor_free(monitor *self);

/* Refuses files that could not be written, so that a job cannot commit and then fail over its
 * figures. It waits for the disk, so it may run on another thread, within PHASE_PLAN. */
bool monitor_open_files(monitor *self, failure *why);

/* For each turn of the event loop. It seldom does anything, and never waits. */
void monitor_update(monitor *self);

/* `ending` is why the run failed, unless it `committed`. */
void monitor_finish(monitor *self, bool committed, const failure *ending);

#endif
