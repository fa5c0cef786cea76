/* The master's recurring I/O. Each kind has a thread of its own, so that a stalled file system or a
 * blocked standard error stops no heartbeat, and a long commit stops no lease. */
#ifndef MASTER_BACKGROUND_H
#define MASTER_BACKGROUND_H

#include "base/executor.h"
#include "checkpoint/checkpoint.h"
#include "cluster/failure_detector.h"
#include "result/commit/commit.h"

/* Writes what the calling thread says, from stderr_writer_new to stderr_writer_free. */
typedef struct stderr_writer stderr_writer;

stderr_writer *stderr_writer_new(failure *why);
void stderr_writer_free(stderr_writer *writer);

/* Never waits. Returns whether all is written. */
bool stderr_writer_poll(stderr_writer *writer);

/* Refreshes the leases, and reads the notes that supervisors leave about dead ranks. */
typedef struct folder_poller folder_poller;

typedef struct polled_folders {
    staging_dir *space;
    checkpoint *saved; /* or NULL */
    const char *lost_folder;
} polled_folders;

folder_poller *folder_poller_new(failure *why);
void folder_poller_free(folder_poller *poller);

/* Starts a round, unless one is under way or none is due. The folders must stay open until
 * folder_poller_collect has returned true. */
void folder_poller_start(folder_poller *poller, polled_folders folders, uint32_t ranks, double now);

/* Never waits. If a round has ended, tells `call` of the dead and sets `why` if the checkpoint was
 * taken over. Returns whether no round is under way. */
bool folder_poller_collect(folder_poller *poller, const roll_call *call, failure *why);

#endif
