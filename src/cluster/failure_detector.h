/* Finding lost ranks, on rank 0. A supervisor leaves a note in the staging directory when its rank
 * dies, and a time-out covers all other ways. The thread that reads the notes also refreshes the
 * leases, by which other runs know that this one lives. */
#ifndef CLUSTER_FAILURE_DETECTOR_H
#define CLUSTER_FAILURE_DETECTOR_H

#include "cluster/io_thread.h"
#include "cluster/membership.h"

typedef struct failure_detector {
    io_thread io;
    membership *members;
    void (*refresh_leases)(void *context, failure *why);
    char *lost_folder;
    bool polls_files;
    double last_timeout_check;
    double last_file_poll;
    double last_refresh;
    failure lease_failure; /* for the application to act on */

    /* The thread's, while it runs. */
    bool refreshes;
    buffer deaths; /* pairs of rank and cause */
    failure refreshing;
} failure_detector;

/* It starts zeroed but for `members` and `refresh_leases`. */
bool failure_detector_open(failure_detector *self, failure *why);
void failure_detector_close(failure_detector *self);

/* Never waits. It reads notes and refreshes leases only while `polls_files`. */
void failure_detector_poll(failure_detector *self, double now, double timeout);

/* Takes in the notes that were read. False while the thread still uses the folders. */
bool failure_detector_collect(failure_detector *self);

/* Whether the launcher no longer waits for this lost rank. It reads the file system. */
bool failure_detector_has_departed(const failure_detector *self, uint32_t rank);

#endif
