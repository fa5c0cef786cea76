/* The end of a run, led by rank 0. */
#ifndef CLUSTER_SHUTDOWN_H
#define CLUSTER_SHUTDOWN_H

#include "cluster/coordinator.h"

/* Tells every rank the outcome and waits for its goodbye, runs `clean_up`, which may remove the
 * staging directory, and releases the ranks. Rank 0's own member has then ended. */
void shutdown_cluster(coordinator *self, bool succeeded, const counters *totals,
                      blocking_step *clean_up);

#endif
