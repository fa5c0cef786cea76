/* The inside of the master. */
#ifndef MASTER_STATE_H
#define MASTER_STATE_H

#include "cluster/coordinator.h"
#include "job/job.h"
#include "master/autosave.h"
#include "master/binding.h"
#include "master/chain.h"
#include "master/dirs.h"
#include "master/farm.h"
#include "master/inputs.h"
#include "master/one_file.h"
#include "master/passes.h"
#include "master/placement.h"
#include "master/prescan.h"
#include "master/signals.h"
#include "master/stage.h"
#include "master/stragglers.h"
#include "master/task_results.h"
#include "report/monitor.h"

struct master {
    /* What every file uses. */
    rank_context *context;
    const settings *config;
    worker *local;
    coordinator cluster;
    failure why; /* once set, the job is ending */
    bool committed;
    event_log log;
    monitor *progress;
    task_results *results;

    /* Any file may read these. Only the functions in a part's header change it. */
    job_dirs dirs;
    current_farm farm;
    job_autosave autosave;
    job_inputs inputs;
    job_binding binding;
    current_prescan prescan;
    stage_chain chain;
    current_stage stage;
    placement pins;
    current_pass pass;
    one_file file;
    stop_signals signals;
    straggler_watch stragglers;
};

static inline double master_now(const master *self)
{
    return self->cluster.local->now;
}

/* The user's, or the one that is kept unasked, or NULL. */
static inline checkpoint *master_checkpoint(const master *self)
{
    return self->dirs.checkpoint != NULL ? self->dirs.checkpoint : self->autosave.held;
}

/* Once the chain has run: the stage whose rows are the result. */
static inline const mr_job *master_last_stage(const master *self)
{
    return job_stage(self->context->job, self->chain.state.rows.stage);
}

static inline void master_send(master *self, uint32_t rank, const message *sent)
{
    membership_send(&self->cluster.members, rank, message_encode(sent));
}

static inline void master_broadcast(master *self, const message *sent)
{
    membership_broadcast(&self->cluster.members, message_encode(sent));
}

/* In event_loop.c. */
coordinator_hooks event_loop_hooks(master *self);

#endif
