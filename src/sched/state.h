/* The scheduler's state, shared by its files. */
#ifndef SCHED_STATE_H
#define SCHED_STATE_H

#include "sched/pace.h"
#include "sched/scheduler.h"

enum {
    REQUESTS_AHEAD = 2, /* one running and one waiting hide the round trip to the master */
    MOST_REQUESTS = REQUESTS_AHEAD + 2,                /* a seal may be requested at any time */
    MOST_ATTEMPTS_ON_RANK = SCHED_RECEIVE_BUFFERS + 4, /* the rest are being synced */
    MOST_BACKUPS = 2,
};

/* Task numbers in the order they are to run, linked through an array of successors. */
typedef struct task_queue {
    uint32_t first;
    uint32_t last;
} task_queue;

typedef struct split_state {
    uint32_t owner;       /* the segment that is to give its output; SCHED_NONE while it is idle */
    uint32_t backup;      /* the segment of its backup, which holds no other split */
    uint32_t next_member; /* in the owner */
    uint32_t failed_on;   /* the rank of its latest failure, or SCHED_NONE */
    uint8_t failures;
    uint8_t late_backups; /* these two count the present race alone */
    uint8_t failed_backups;
    bool is_suspect; /* it was running when a rank died */
} split_state;

typedef enum segment_phase {
    SEGMENT_SAVED, /* in the checkpoint, on no rank yet */
    SEGMENT_FILLING,
    SEGMENT_SEALED, /* a backup that waits for the rest of its race */
    SEGMENT_ACCEPTED,
    SEGMENT_DROPPED
} segment_phase;

typedef struct segment_state {
    segment_phase phase;
    uint32_t rank;
    uint32_t first_member;
    uint32_t members;
    uint32_t sealed_backups;
    bool is_backup;
    double opened;
} segment_state;

typedef struct pending_map {
    uint32_t segment;
    uint32_t split; /* SCHED_NONE for a seal alone, or a restore */
    bool seal;
    bool restore;
} pending_map;

typedef struct partition_state {
    uint32_t runners[1 + MOST_BACKUPS]; /* the ranks of its attempts, the oldest first */
    uint32_t failed_on;                 /* the rank of its latest failure, or SCHED_NONE */
    uint8_t running;
    uint8_t failures;
    bool committed;
    bool is_suspect;
} partition_state;

typedef enum attempt_phase {
    ATTEMPT_RECEIVING,
    ATTEMPT_REDUCING,
    ATTEMPT_SYNCING
} attempt_phase;

typedef struct reduce_attempt {
    uint32_t id;
    uint32_t partition;
    attempt_phase phase;
    uint64_t bytes;
    double since; /* when it entered its phase */
} reduce_attempt;

typedef struct rank_state {
    bool lost;
    double busy_since; /* when its compute thread began what it does now */
    double failed_at;
    lag slowness;

    pending_map requests[MOST_REQUESTS]; /* unanswered, the oldest first */
    uint32_t request_count;
    uint32_t requests_answered;
    uint32_t open_segment;
    uint32_t *sites; /* those it holds, the least shared first */
    uint32_t site_count;

    task_queue pinned_partitions;                   /* those that are idle */
    reduce_attempt attempts[MOST_ATTEMPTS_ON_RANK]; /* the oldest first */
    uint32_t attempt_count;
    bool in_wave;
} rank_state;

struct scheduler {
    sched_config config;
    double now;
    double last_progress;
    failure why; /* set only for want of memory */
    bool started;
    bool stopping;
    bool ended;

    rank_state *ranks;
    uint32_t live_ranks;
    uint32_t stopped_ranks; /* so many of the first ranks have nothing left to finish */

    split_state *splits;
    uint32_t *next_idle_split;
    task_queue *idle_splits; /* one queue for each site */
    uint32_t *site_holders;
    uint32_t idle_split_count;
    bool idle_splits_are_unsorted;
    uint32_t accepted_splits;

    segment_state *segments;
    size_t segment_count;
    size_t segment_capacity;
    uint32_t next_saved_segment;
    uint32_t saved_segments;
    bool output_lost;         /* some accepted segment is on a lost rank */
    uint32_t first_late_rank; /* those before it wanted no backup when last looked at */
    pace map_pace;
    pace seal_pace;
    pace restore_pace;

    partition_state *partitions;
    uint32_t *next_idle_partition;
    task_queue idle_partitions;    /* those that any rank may take */
    uint32_t idle_partition_count; /* with those that are pinned */
    uint32_t committed_partitions;
    uint32_t attempts_made;
    uint32_t wave;
    uint32_t ranks_in_wave;
    bool none_to_assign;   /* when all ranks were last looked at, and no wave has run since */
    bool waits_for_takers; /* too few ranks could take a partition at the last look */
    double wave_started;
    pace reduce_pace;
    pace sync_pace;

    action *actions;
    size_t action_count;
    size_t action_capacity;
    size_t actions_taken;
};

/* state.c */
void sched_act(scheduler *sched, action next);
void sched_end(scheduler *sched, action_kind kind, uint32_t task);
void queue_push(task_queue *queue, uint32_t *successors, uint32_t task, bool at_front);
uint32_t queue_pop(task_queue *queue, const uint32_t *successors);
bool rank_may_work(const scheduler *sched, uint32_t rank);
uint32_t rank_receive_buffers_used(const rank_state *rank);

/* Whether the others would finish the `idle` tasks sooner than this rank would finish one. */
bool rank_is_too_slow(const scheduler *sched, uint32_t rank, const pace *usual, uint32_t idle);

/* Whether a rank that has just failed a task should leave it to another of the `able` ranks. */
bool rank_defers_retry(const scheduler *sched, uint32_t rank, const pace *usual, uint32_t able);

/* locality.c */
bool sites_init(scheduler *sched, failure *why);
bool rank_holds_split(const scheduler *sched, uint32_t rank, uint32_t split);
uint32_t sites_count_holders(const scheduler *sched, uint32_t split);
void sites_push_idle(scheduler *sched, uint32_t split, bool at_front);
uint32_t sites_peek_idle(const scheduler *sched, uint32_t rank);
void sites_sort_idle(scheduler *sched);
void sites_take_idle(scheduler *sched, uint32_t split);
void sites_lose_rank(scheduler *sched, uint32_t rank);
void sites_check_holders(scheduler *sched);

/* segments.c */
uint32_t segment_new(scheduler *sched, uint32_t rank);
void segment_add_member(scheduler *sched, uint32_t segment, uint32_t split);
void segment_on_sealed(scheduler *sched, uint32_t segment);
void segment_drop(scheduler *sched, uint32_t segment);
void segments_lose_rank(scheduler *sched, uint32_t rank);
void segments_redo_lost_output(scheduler *sched);

/* map_phase.c */
void map_give_work(scheduler *sched, uint32_t rank);
void map_on_answer(scheduler *sched, const event *answer);
void map_lose_rank(scheduler *sched, uint32_t rank);

/* Looks at the rank that has `answered`, or at every rank if that is SCHED_NONE. */
void map_start_backups(scheduler *sched, uint32_t answered);

/* reduce_phase.c */
void reduce_push_idle(scheduler *sched, uint32_t partition, bool at_front);
void reduce_start_wave(scheduler *sched, uint32_t answered);
void reduce_on_event(scheduler *sched, const event *happened);
void reduce_lose_rank(scheduler *sched, uint32_t rank);

#endif
