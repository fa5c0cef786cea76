/* The scheduler: a state machine that turns events into actions. It calls no MPI, clock or file
 * function, so a simulation can drive it exactly as the master does.
 *
 * Map output is accepted a segment at a time. A segment is the output of some splits on one rank;
 * no split is ever in two accepted segments. A rank runs its map requests in turn and answers each
 * once. Partitions go to their reducers in waves, one wave at a time. Events that come twice,
 * or from a lost rank, are ignored. */
#ifndef SCHED_SCHEDULER_H
#define SCHED_SCHEDULER_H

#include "base/failure.h"

#define SCHED_NONE UINT32_MAX

enum {
    SCHED_MOST_ATTEMPTS = 4,  /* the default of most_attempts */
    SCHED_RECEIVE_BUFFERS = 2 /* partitions that a rank holds at once */
};

/* Where not every rank can read every split. Splits of one site have the same holders. */
typedef struct sched_locality {
    uint32_t sites; /* 0 if every rank can read every split */
    uint32_t (*site_of)(const void *context, uint32_t split);
    bool (*rank_holds)(const void *context, uint32_t rank, uint32_t site);
    const void *context;
} sched_locality;

typedef struct sched_config {
    uint32_t ranks;
    uint32_t splits;
    uint32_t partitions;     /* 0 where map's answers are all that is wanted */
    const uint64_t *weights; /* the bytes of each split; borrowed */
    sched_locality locality;
    /* The rank that must reduce each partition unless it is lost, with no backups; or NULL.
     * Borrowed. */
    const uint32_t *pins;
    double segment_seconds; /* how long a segment takes more splits; 0 for one split each */
    uint8_t most_attempts;  /* a task that fails this often fails the job; 0 for the default */
    bool backups;
    bool isolate_all;
    bool one_at_a_time; /* no split waits behind another, which may take hours */
    bool master_works;  /* otherwise rank 0 gets tasks only once it is alone, or with locality */
    /* NULL unless splits become ready one after another. They are then given out in rising order,
     * each as soon as this returns true for it and a rank. Backups do not ask. */
    bool (*claim)(void *context, uint32_t split, uint32_t rank);
    void *claim_context;
} sched_config;

typedef enum event_kind {
    EVENT_TICK,           /* time has passed; the first one starts the work */
    EVENT_MAPPED,         /* rank, request */
    EVENT_MAP_FAILED,     /* rank, request; also the answer to a request for a dropped segment */
    EVENT_WAVE_ENDED,     /* rank, wave, and the attempt that it received, with its bytes */
    EVENT_REDUCED,        /* rank, attempt: its receive buffer is free, its part not yet durable */
    EVENT_PART_SAVED,     /* rank, attempt */
    EVENT_REDUCE_FAILED,  /* rank, attempt */
    EVENT_REDUCE_DROPPED, /* rank, attempt: given up through no fault of its own */
    EVENT_RANK_LOST,      /* rank */
    EVENT_STOP            /* seal what is mapped, and start nothing new */
} event_kind;

typedef struct event {
    event_kind kind;
    double now;
    uint32_t rank;
    uint32_t request;
    uint32_t wave;
    uint32_t attempt;
    uint64_t bytes;
} event;

typedef enum action_kind {
    /* To `rank`, as its `request`: map `task` (unless SCHED_NONE) into `segment`, then perhaps
     * seal.
     */
    ACTION_MAP,
    ACTION_RESTORE, /* to `rank`, as its `request`: load `segment` from the checkpoint */
    ACTION_ACCEPT,  /* `segment` counts */
    ACTION_DROP,    /* `segment` on `rank` does not count, or no longer does */
    ACTION_ASSIGN,  /* in the coming wave, `rank` gets the partition `task` as `attempt` */
    ACTION_WAVE,    /* start `wave`, on every rank that is not lost */
    ACTION_COMMIT,  /* the part of `attempt` is the partition `task` */
    ACTION_CANCEL,  /* `attempt` on `rank` is no longer needed */
    /* The ends. */
    ACTION_FINISH,
    ACTION_STOPPED,
    ACTION_GIVE_UP,   /* the failure just reported, of `task`, was its last */
    ACTION_NO_HOLDER, /* no rank is left that can read the split `task` */
} action_kind;

typedef struct action {
    action_kind kind;
    uint32_t rank;
    uint32_t task;
    uint32_t segment;
    uint32_t request;
    uint32_t wave;
    uint32_t attempt;
    bool seal;
    bool isolate;
    bool backup;
} action;

typedef struct scheduler scheduler;

scheduler *scheduler_new(const sched_config *config, failure *why);
void scheduler_free(scheduler *sched);

/* Before the first event: work that a checkpoint holds. Saved segments, their splits in rising
 * order, are numbered from 0 as they are added. One that shares a split with an earlier one is left
 * out, and this returns false. */
bool scheduler_add_saved_segment(scheduler *sched, const uint32_t *splits, size_t count);
void scheduler_add_saved_partition(scheduler *sched, uint32_t partition);

/* Before the first event: what is already known of ranks and splits. */
void scheduler_exclude_rank(scheduler *sched, uint32_t lost_rank);
void scheduler_inherit(scheduler *sched, const scheduler *earlier_pass);

/* From now on, a segment takes more splits for this long. */
void scheduler_set_segment_seconds(scheduler *sched, double seconds);

/* Fails only for want of memory. Take all its actions before the next event. */
bool scheduler_step(scheduler *sched, const event *happened, failure *why);
bool scheduler_next_action(scheduler *sched, action *next);

/* How many ranks have a map request. */
uint32_t scheduler_count_mapping(const scheduler *sched);

/* With `claim`: the split that is to be given out next, or SCHED_NONE. */
uint32_t scheduler_next_split(const scheduler *sched);

/* A wave that has begun must end before its ranks can leave. */
bool scheduler_wave_is_running(const scheduler *sched);

#endif
