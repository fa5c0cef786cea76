/* Threads that take chores off the thread that talks to MPI, which must never block. */
#ifndef BASE_EXECUTOR_H
#define BASE_EXECUTOR_H

#include "base/failure.h"

/* The first member of whatever describes the work. */
typedef struct chore {
    void (*run)(struct chore *self);  /* on its lane's thread */
    void (*done)(struct chore *self); /* afterwards, within crew_collect */
    struct chore *next;
} chore;

/* Each lane is one thread, which runs its chores in turn. */
typedef enum crew_lane {
    LANE_COMPUTE,
    LANE_DISK,    /* for chores that mostly wait */
    LANE_SHUFFLE, /* for reads and writes that other ranks wait for */
    LANE_COUNT
} crew_lane;

typedef struct crew crew;

/* With the compute and disk lanes. */
crew *crew_new(failure *why);

/* With the lanes whose bits, 1 << lane, are set. */
crew *crew_with_lanes(unsigned lanes, failure *why);

/* Drains it first. */
void crew_free(crew *threads);

void crew_submit(crew *threads, crew_lane which, chore *work);

/* Calls `done` for the chores that have run, waiting up to `seconds` for one if none has. Returns
 * whether there were any. */
bool crew_collect(crew *threads, double seconds);

/* Chores that were submitted and are not yet collected. */
size_t crew_backlog(const crew *threads, crew_lane which);

/* Waits for every chore, and collects it. */
void crew_drain(crew *threads);

#endif
