/* The inside of the master, shared by its files. */
#ifndef MASTER_STATE_H
#define MASTER_STATE_H

#include "checkpoint/checkpoint.h"
#include "job/job.h"
#include "master/background.h"
#include "master/master.h"
#include "master/sizing.h"
#include "master/task_results.h"
#include "report/monitor.h"
#include "sched/scheduler.h"
#include "worker/protocol.h"

typedef struct member {
    double last_heard;
    bool ready;
    bool said_bye;
    bool lost;
    buffer own_files; /* with --local-input, from the first rank of each node */
} member;

/* A segment that a checkpoint holds, by its number in the scheduler. */
typedef struct saved_segments {
    string_list paths;
    buffer split_counts; /* of uint32_t */
} saved_segments;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, grouped by meaning
typedef struct master {
    rank_context *context;
    const settings *config;
    worker *local;
    mailbox *mail;
    buffer wire;
    failure why; /* once set, the job is ending */
    bool interrupted;
    bool damaged;
    bool committed;
    event_log log;
    monitor *watcher;
    task_results *results;
    stderr_writer *errors;
    folder_poller *poller;

    member *members;
    uint32_t size;
    uint32_t awaited; /* ranks whose readiness, or whose goodbye, is still to come */
    bool finishing;
    double last_heartbeat;
    double last_roll_call;
    double last_tick;
    double straggler_sought_at;
    double straggler_named_at;

    bool leases_are_taken;
    staging_dir *space;
    char *lost_folder;
    checkpoint *saved;
    bool shape_is_saved; /* the checkpoint has said how the first stage is cut up */
    saved_segments restorable;
    input_list *files;
    split_plan *plan;

    chain_state chain;
    buffer stage_checkpoint; /* an encoded chain_state, or empty */
    double last_stage_checkpoint;
    bool rows_are_stage_checkpoint;

    const mr_job *stage;
    work_shape shape;
    uint64_t *weights;
    uint64_t stage_bytes;
    table_charge tables;
    bool saves_rows;
    bool rows_are_lost;

    scheduler *sched;
    uint32_t pass;
    bool sampling;
    bool has_sampled; /* the pass before was this stage's sample */
    bool pass_is_running;
    bool pass_is_complete;
    bool stop_requested;
    bool stop_is_ordered;
    double stop_deadline;
    buffer feeds;          /* of the wave being put together */
    buffer reduce_entries; /* of uint32_t: each reduce attempt's number in the event log */
} master;

/* pump.c */
void master_send(master *self, uint32_t rank, const message *sent);
void master_broadcast(master *self, const message *sent);

/* One turn of the event loop, for both the master and its own worker. */
void master_poll(master *self);

/* Runs `step` on the disk thread while this one keeps the ranks in touch. It may use what the event
 * loop leaves alone between passes. */
bool master_in_background(master *self, bool (*step)(master *self, failure *why));

/* The same for the end of a job: it runs even after a failure, and changes no outcome. */
void master_finish_in_background(master *self, bool (*step)(master *self, failure *why));

/* Waits until all that the master has said is written. */
void master_flush_stderr(master *self);

/* stragglers.c */
void stragglers_report(master *self);

/* membership.c */
void membership_keep_watch(master *self);

/* Before the staging directory goes: stops polling it, and finds out whether the launcher still
 * waits for a lost rank. */
void membership_see_off_the_lost(master *self);

/* dispatch.c */
void dispatch_event(master *self, event happened, const message *cause);
void dispatch_answer(master *self, uint32_t rank, const message *answer);

/* planning.c */
bool plan_open_places(master *self, failure *why);
bool plan_work(master *self, failure *why);

/* Refuses to replace a result when there is no input file, or all were skipped. */
bool plan_check_input(master *self, failure *why);
json_rows plan_json_rows(const master *self, failure *why);
bool plan_resume(master *self, failure *why);

/* splits.c */
bool splits_prepare(master *self);
void splits_encode(const master *self, uint32_t split, buffer *out);
void splits_describe(const master *self, uint32_t split, char *text, size_t size);
sched_locality splits_locality(const master *self);

/* chain.c */
bool chain_load_stage_checkpoint(master *self, failure *why);
bool chain_run(master *self);

/* passes.c: a pass that returns false with no failure set has lost the rows that it reads. */
bool master_stop(master *self);
bool pass_sample_keys(master *self);
bool pass_map_and_reduce(master *self);

#endif
