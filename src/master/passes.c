#include "master/state.h"

/* How long a job that ends lets its last wave run, so that MPI can be finalised. */
#define LAST_WAVE_SECONDS 2.0

static bool saves_tasks(const master *self)
{
    return self->dirs.checkpoint != NULL && chain_is_at_start(&self->chain) &&
           !self->pass.is_sample && !job_has_farm(self->stage.job);
}

bool passes_use_master(const master *self)
{
    return self->cluster.members.size < RANKS_FOR_IDLE_MASTER ||
           self->config->selection.node_local || self->context->job->source != NULL;
}

static bool make_scheduler(master *self, uint32_t partitions, bool has_same_splits)
{
    const settings *config = self->config;
    bool spans_splits =
        (!self->pass.is_sample && job_has_hash_table(self->stage.job)) || saves_tasks(self);
    bool runs_once = self->stage.job->delivers; /* a sink must run here, and only once */
    self->pass.prefetch = prefetch_begin(self);
    sched_config scheduling = {
        .ranks = self->cluster.members.size,
        .splits = self->stage.shape.splits,
        .partitions = partitions,
        .weights = self->stage.weights,
        .locality = self->farm.is_running ? (sched_locality){0} : stage_locality(self),
        .pins = self->stage.job->is_pinned && partitions > 0 ? self->pins.ranks : NULL,
        .segment_seconds = spans_splits ? config->checkpoint_interval : 0,
        .most_attempts = config->max_attempts,
        .backups = config->backups && !runs_once,
        .isolate_all = config->isolate && !runs_once,
        .master_works = passes_use_master(self),
        .claim = self->pass.prefetch != NULL ? prefetch_claim : NULL,
        .claim_context = self->pass.prefetch,
    };
    if (self->farm.is_running) {
        scheduling.one_at_a_time = true;
        scheduling.backups &= self->context->job->farm.backups;
    }
    scheduler *earlier = self->pass.sched;
    self->pass.sched = scheduler_new(&scheduling, &self->why);
    if (self->pass.sched != NULL && earlier != NULL && has_same_splits) {
        scheduler_inherit(self->pass.sched, earlier);
    }
    scheduler_free(earlier);
    buffer_clear(&self->pass.reduce_entries);
    string_list_free(&self->pass.saved_paths);
    return self->pass.sched != NULL &&
           task_results_begin_pass(self->results, partitions, &self->why);
}

static void encode_plan(const master *self, buffer *out)
{
    const work_shape *shape = &self->stage.shape;
    buffer known = {0};
    buffer outputs = {0};
    globals_encode(&self->chain.state.known, &known);
    placement_encode_outputs(self, &outputs);
    pass_plan plan = {.stage = self->stage.job->number,
                      .maker = stage_input_rows(self)->stage,
                      .output_id = self->chain.latest_id,
                      .outputs = buffer_bytes(&outputs),
                      .round = chain_state_round(&self->chain.state, self->stage.job->number),
                      .globals = buffer_bytes(&known),
                      .splits = shape->splits,
                      .partitions = shape->partitions,
                      .bytes_per_rank = self->stage.bytes / self->cluster.members.size,
                      .master_tables = self->stage.tables.master,
                      .worker_tables = self->stage.tables.worker,
                      .only_samples = self->pass.is_sample && self->prescan.kind == PRESCAN_NONE,
                      .prescan = self->prescan.kind,
                      .boundaries = buffer_bytes(&shape->boundaries),
                      .checkpoint_folder = "",
                      .saves_tasks = saves_tasks(self)};
    if (plan.saves_tasks || (self->chain.storage == ROWS_IN_CHECKPOINT && !self->pass.is_sample)) {
        const checkpoint_place *place = checkpoint_get_place(self->dirs.checkpoint);
        plan.checkpoint_folder = place->folder;
        plan.generation = place->generation;
        plan.plan_id = place->plan_id;
    }
    pass_plan_encode(&plan, out);
    out->failed |= known.failed || outputs.failed;
    buffer_free(&outputs);
    buffer_free(&known);
}

void passes_check_rows(master *self, uint32_t lost_rank)
{
    self->pass.rows_are_lost |= self->stage.job->is_pinned && placement_needs_rank(self, lost_rank);
}

static void begin_pass(master *self)
{
    buffer encoded = {0};
    encode_plan(self, &encoded);
    if (buffer_check(&encoded, &self->why)) {
        master_broadcast(self, &(message){.kind = MESSAGE_BEGIN_PASS,
                                          .pass = ++self->pass.number,
                                          .body = buffer_bytes(&encoded)});
    }
    buffer_free(&encoded);
    for (uint32_t rank = 0; rank < self->cluster.members.size; rank++) {
        if (self->cluster.members.peers[rank].is_lost) {
            scheduler_exclude_rank(self->pass.sched, rank);
            passes_check_rows(self, rank);
        }
    }
    self->pass.is_running = true;
    self->pass.is_complete = self->pass.is_stopping = self->pass.has_stopped = false;
    autosave_announce(self);
    dispatch_event(self, (event){.kind = EVENT_TICK}, NULL);
}

static void end_pass(master *self)
{
    double deadline = master_now(self) + (self->signals.interrupted ? 0.2 : LAST_WAVE_SECONDS);
    while (scheduler_wave_is_running(self->pass.sched) && master_now(self) < deadline) {
        coordinator_poll(&self->cluster);
    }
    self->cluster.members.damaged |= scheduler_wave_is_running(self->pass.sched);
    self->pass.is_running = false;
    bool keep_saving =
        !self->pass.is_complete && !self->signals.interrupted && !self->binding.is_refuted;
    master_broadcast(
        self, &(message){.kind = MESSAGE_END_PASS, .flags = keep_saving ? FLAG_KEEP_SAVING : 0});
    prefetch_end(self->pass.prefetch);
    self->pass.prefetch = NULL;
}

static bool run_pass(master *self)
{
    begin_pass(self);
    while (!self->pass.is_complete && !self->pass.rows_are_lost && !self->binding.is_refuted &&
           !failure_is_set(&self->why) && !(self->farm.is_draining && self->pass.has_stopped)) {
        coordinator_poll(&self->cluster);
        autosave_poll(self);
        if (signals_want_stop(self) && !self->pass.is_complete &&
            (self->pass.has_stopped || master_now(self) >= self->signals.deadline)) {
            signals_stop_job(self);
        }
    }
    end_pass(self);
    return self->pass.is_complete && !self->binding.is_refuted && !failure_is_set(&self->why);
}

static bool needs_sample(const master *self)
{
    const work_shape *shape = &self->stage.shape;
    return self->stage.job->arrangement == MR_TOTAL_ORDER && shape->partitions > 1 &&
           shape->splits > 0 && !(self->stage.shape_is_saved && chain_is_at_start(&self->chain));
}

static bool sample_keys(master *self)
{
    self->pass.is_sample = true;
    bool ok = make_scheduler(self, 0, self->binding.starts_over) && run_pass(self) &&
              coordinator_run(&self->cluster, stage_choose_boundaries);
    self->pass.is_sample = false;
    return ok;
}

bool passes_run_prescan(master *self)
{
    self->pass.is_sample = true;
    bool ok = make_scheduler(self, 0, true) && run_pass(self);
    self->pass.is_sample = false;
    return ok;
}

bool passes_run_farm(master *self)
{
    self->pass.is_sample = true;
    bool ok = make_scheduler(self, 0, false) && run_pass(self);
    self->pass.is_sample = false;
    scheduler_free(self->pass.sched); /* no later pass has the same splits */
    self->pass.sched = NULL;
    return ok;
}

bool passes_run(master *self)
{
    bool samples = needs_sample(self);
    self->pass.rows_are_lost = false;
    bool ok =
        (!samples || sample_keys(self)) &&
        make_scheduler(self, self->stage.shape.partitions, samples || self->binding.starts_over);
    self->binding.starts_over = false;
    return ok && (!saves_tasks(self) || coordinator_run(&self->cluster, resume_saved_work)) &&
           autosave_prepare_pass(self) && run_pass(self);
}

void passes_forget(current_pass *latest)
{
    scheduler_free(latest->sched);
    latest->sched = NULL;
    latest->forgotten = latest->number;
}

void passes_free(current_pass *latest)
{
    prefetch_end(latest->prefetch);
    scheduler_free(latest->sched);
    buffer_free(&latest->wave);
    buffer_free(&latest->reduce_entries);
    string_list_free(&latest->saved_paths);
    buffer_free(&latest->saved_split_counts);
}
