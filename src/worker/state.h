/* The inside of a worker, shared by its files. */
#ifndef WORKER_STATE_H
#define WORKER_STATE_H

#include "checkpoint/file_header.h"
#include "checkpoint/saving_cost.h"
#include "sched/scheduler.h"
#include "shuffle/shuffle.h"
#include "task/mapper.h"
#include "task/reducer.h"
#include "worker/protocol.h"
#include "worker/worker.h"

/* The rows of one run of a stage, which the passes that make and read them share. */
typedef struct shared_stage_output {
    uint64_t id;
    stage_output *rows;
    atomic_int users;
} shared_stage_output;

typedef struct stage_outputs {
    shared_stage_output **items;
    size_t count;
    size_t capacity;
} stage_outputs;

/* The checkpoint that is kept unasked may begin at any time in a pass. */
typedef struct rank_autosave {
    atomic_bool is_on; /* other threads read `place` only once it is set */
    char *folder;
    checkpoint_place place;
    double began; /* the pass */
    atomic_ullong spent_micros;

    /* The compute thread's. */
    uint64_t bytes;
    uint64_t spilled_before_open;
    bool segment_is_apart;
} rank_autosave;

/* One pass's state on this rank. It outlives the pass while a work item still uses it. */
typedef struct pass_state {
    work_item disposal;
    uint32_t number;
    buffer encoded_plan;
    pass shared;
    checkpoint_place saving; /* its folder is NULL if the pass saves nothing */
    bool saves_tasks;
    saving_cost cost_of_saving;
    rank_autosave autosave;
    size_t tables; /* bytes that come out of the memory for map output */
    map_output *output;
    stage_outputs outputs;
    receive_buffer buffers[SCHED_RECEIVE_BUFFERS];
    bool buffer_is_used[SCHED_RECEIVE_BUFFERS];
    size_t users;

    /* The compute thread's. */
    mapper *mapping;
    reducer *reducing;
    split_reader *prescan_reader; /* in place of both, in a prescan */
    uint32_t open_segment;
    buffer open_splits; /* of uint32_t */
    double opened_at;
    uint64_t bytes_before_open; /* of map output */
} pass_state;

/* A request from the master, from its arrival to its answer. Larger structs begin with it. */
typedef struct assignment {
    work_item work;
    worker *owner;
    pass_state *pass;
    message request; /* its bytes are copies, in `kept` */
    buffer kept;
    atomic_bool cancelled;
    bool is_saving;
    failure why;
    buffer answer;
    double seconds;
    struct assignment *next;
} assignment;

struct worker {
    rank_context *context;
    member link;
    double last_active;
    double finishing_since;

    char *staging_dir;
    const char *scratch;
    pass_state *pass;
    stage_outputs outputs;      /* those of the latest pass */
    atomic_size_t stage_memory; /* what they leave of their share */
    assignment *assignments;
    assignment *waiting_bind; /* one of those, or NULL */

    shuffle *shuffler;
    struct reduce_assignment *receiving;
    uint32_t wave;
    wave_errors errors;
    double stalled_since;
    double traffic_reported;
};

/* assignment.c */
void worker_send(worker *self, const message *sent);

/* `size` is that of the struct that begins with the assignment. NULL is reported already. */
void *assignment_new(worker *self, const message *request, size_t size);
void assignment_submit(assignment *task, executor_queue queue, void (*run)(work_item *),
                       void (*done)(work_item *));

/* The answer's fields that repeat the request or give the outcome. */
message assignment_answer(const assignment *task, message_kind kind);
void assignment_free(assignment *task);

/* pass_state.c */
void pass_begin(worker *self, const message *request);
void pass_release(worker *self, pass_state *state);

/* stage_outputs.c */

/* Gives the pass the rows that its plan lists, and drops all others. */
bool pass_connect_rows(worker *self, pass_state *state, const pass_plan *plan, failure *why);
void stage_outputs_release(stage_outputs *outputs);

/* startup.c */
void worker_on_start(worker *self, const char *staging_dir);

/* autosave.c */
void worker_on_autosave(worker *self, const message *request);
void autosave_open_segment(pass_state *state);

/* Whether the segment just sealed, of that size, is to be saved. If so, it has been spilled. */
bool autosave_take_segment(const assignment *task, uint64_t bytes);
bool autosave_may_go_on(const pass_state *state);

/* Counts the time since `start` as a cost. A failure ends the saving. */
void autosave_record(pass_state *state, double start, bool has_succeeded);

/* On the disk thread: links a finished part into the checkpoint, if that is cheap. */
void autosave_part(const assignment *task, const char *path);

/* bind_request.c */
void worker_on_bind(worker *self, const message *request);
void worker_advance_bind(worker *self);

/* farm_request.c */
void worker_on_farm_task(worker *self, const message *request);

/* assembly_request.c */
void worker_on_assemble(worker *self, const message *request);
void worker_stop_assembling(worker *self);

/* map_requests.c */
void worker_on_map(worker *self, const message *request);
void worker_on_drop(worker *self, const message *request);

/* reduce_requests.c */
void worker_on_assign(worker *self, const message *request);
void worker_on_wave(worker *self, const message *request);
void worker_on_cancel(worker *self, const message *request);
bool worker_advance_wave(worker *self);
void worker_report_traffic(worker *self);
void worker_abandon_wave(worker *self);
void worker_release_receive_buffers(worker *self);

#endif
