/* A run's figures, as JSON for scripts and as a summary for people. */
#ifndef REPORT_STATS_H
#define REPORT_STATS_H

#include "report/summary.h"

/* The file of --stats. `ending` is how the job ended. */
bool stats_save(const run_summary *summary, const failure *ending, const char *path, failure *why);

/* Says in a line what a successful job did, then its counters. */
void stats_say_summary(const run_summary *summary, const char *output);

#endif
