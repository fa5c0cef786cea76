/* What a rank shares with its guardian, the parent process that outlives it. A program that embeds
 * the library has no guardian, and nobody reads its watch. */
#ifndef WORKER_WATCH_H
#define WORKER_WATCH_H

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

typedef enum watch_stage {
    WATCH_STARTING,   /* the others wait for this rank in a blocking call */
    WATCH_SURVIVABLE, /* the master would carry on without it */
    WATCH_SETTLED     /* the job has ended, with `status` */
} watch_stage;

enum {
    ACTIVITY_SIZE = 1024
};

typedef struct watch {
    atomic_int signal; /* the latest that asks the job to stop, until the rank takes it */
    atomic_int stage;
    int status;
    uint32_t rank;
    char workspace[PATH_MAX];
    char activity[ACTIVITY_SIZE]; /* the attempt that runs in this process, or "" */
} watch;

#endif
