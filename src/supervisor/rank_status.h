/* What a rank shares with its supervisor, the parent process that outlives it. A program that
 * embeds the library has no supervisor, and nobody reads its status. */
#ifndef SUPERVISOR_RANK_STATUS_H
#define SUPERVISOR_RANK_STATUS_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/interrupt.h"

/* In this folder of the staging directory, a file named by a lost rank says why it died. Another,
 * with the suffix, says that the launcher no longer waits for it. */
#define LOST_FOLDER "lost"
#define DEPARTED_SUFFIX ".departed"

typedef enum rank_stage {
    RANK_STARTING,   /* the others wait for this rank in a blocking call */
    RANK_JOINED,     /* the master would notice its loss */
    RANK_JOB_ENDED,  /* the job has ended, with `status` */
    RANK_FINALIZING, /* and the rank waits for all others to leave MPI */
    RANK_FINALIZED   /* and it has left MPI, or never started it */
} rank_stage;

enum {
    ACTIVITY_SIZE = 1024
};

typedef struct rank_status {
    atomic_int signal; /* the latest that asks the job to stop, until the rank takes it */
    interrupt stop;    /* for the commit, which must hear of a signal at once */
    atomic_int stage;
    atomic_uint watchdog; /* goes up whenever a rank that has peers polls MPI */
    int socket_keeper;    /* its process, or 0 */
    int status;
    uint32_t rank;
    bool is_supervised;
    bool skips_exit_handlers; /* since a task still runs */
    bool survives_loss;       /* from RANK_JOINED on: as runtime_survives_loss says */
    bool must_abort;          /* on rank 0: a lost rank may linger, and only MPI_Abort ends it */
    char staging_dir[PATH_MAX];
    char activity[ACTIVITY_SIZE]; /* the attempt that runs in this process, or "" */
} rank_status;

/* Writes this rank's file in LOST_FOLDER, if it can. The `suffix` is "" or DEPARTED_SUFFIX. */
void rank_status_write_note(const rank_status *shared, const char *suffix, const char *text);

#endif
