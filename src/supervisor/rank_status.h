/* What a rank shares with its supervisor, the parent process that outlives it. A program that
 * embeds the library has no supervisor, and nobody reads its watch. */
#ifndef SUPERVISOR_RANK_STATUS_H
#define SUPERVISOR_RANK_STATUS_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/interrupt.h"

/* A supervisor leaves a note, named by the rank, of why that died; and once the launcher no longer
 * waits for it, another with this suffix. */
#define DEPARTED_SUFFIX ".departed"

typedef enum watch_stage {
    WATCH_STARTING,   /* the others wait for this rank in a blocking call */
    WATCH_SURVIVABLE, /* the master would carry on without it */
    WATCH_SETTLED,    /* the job has ended, with `status` */
    WATCH_LEAVING,    /* and the rank waits for all others to leave MPI */
    WATCH_FREE        /* and nothing is owed to MPI */
} watch_stage;

enum {
    ACTIVITY_SIZE = 1024
};

typedef struct watch {
    atomic_int signal; /* the latest that asks the job to stop, until the rank takes it */
    interrupt stop;    /* for the commit, which must hear of a signal at once */
    atomic_int stage;
    atomic_uint watchdog; /* goes up whenever a rank that has peers looks at MPI */
    int socket_keeper;    /* its process, or 0 */
    int status;
    uint32_t rank;
    bool is_guarded;
    bool has_strays; /* on rank 0: a lost rank may linger, so the job must end by an abort */
    char staging_dir[PATH_MAX];
    char activity[ACTIVITY_SIZE]; /* the attempt that runs in this process, or "" */
} watch;

#endif
