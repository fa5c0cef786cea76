/* A pass runs a scheduler over the splits: once to sample keys, if need be, and once for real. */
#include "master/state.h"

#include "shuffle/range_partitioner.h"

/* From here on one rank is a small price for a master that no task can slow down or crash. */
#define RANKS_FOR_IDLE_MASTER 16
/* How long a job that ends lets its last wave run, so that MPI can be finalised. */
#define LAST_WAVE_SECONDS 2.0

static bool saves_tasks(const master *self)
{
    return self->saved != NULL && self->stage->number == 0 && !self->sampling;
}

static bool make_scheduler(master *self, uint32_t partitions)
{
    const settings *config = self->config;
    bool spans_splits = (self->stage->aggregate != 0 && !self->sampling) || saves_tasks(self);
    bool runs_once = self->stage->delivers; /* a sink must run here, and only once */
    sched_config scheduling = {
        .ranks = self->size,
        .splits = self->shape.splits,
        .partitions = partitions,
        .weights = self->weights,
        .locality = splits_locality(self),
        .segment_seconds = spans_splits ? config->checkpoint_interval : 0,
        .backups = config->backups && !runs_once,
        .isolate_all = config->isolate && !runs_once,
        .master_works = self->size < RANKS_FOR_IDLE_MASTER || config->selection.node_local ||
                        self->context->job->source != NULL,
    };
    scheduler *earlier = self->sched;
    self->sched = scheduler_new(&scheduling, &self->why);
    if (self->sched != NULL && self->has_sampled) {
        scheduler_inherit(self->sched, earlier);
    }
    scheduler_free(earlier);
    self->has_sampled = self->sampling;
    buffer_clear(&self->reduce_entries);
    string_list_free(&self->restorable.paths);
    return self->sched != NULL && task_results_begin_pass(self->results, partitions, &self->why);
}

static void encode_plan(const master *self, buffer *out)
{
    const work_shape *shape = &self->shape;
    buffer known = {0};
    globals_encode(&self->chain.known, &known);
    pass_plan plan = {.stage = self->stage->number,
                      .maker = self->chain.maker,
                      .round = chain_state_round(&self->chain, self->stage->number),
                      .globals = buffer_bytes(&known),
                      .splits = shape->splits,
                      .partitions = shape->partitions,
                      .bytes_per_rank = self->stage_bytes / self->size,
                      .master_tables = self->tables.master,
                      .worker_tables = self->tables.worker,
                      .only_samples = self->sampling,
                      .boundaries = buffer_bytes(&shape->boundaries),
                      .checkpoint_folder = "",
                      .saves_tasks = saves_tasks(self)};
    if (plan.saves_tasks || (self->saves_rows && !self->sampling)) {
        const checkpoint_place *place = checkpoint_get_place(self->saved);
        plan.checkpoint_folder = place->folder;
        plan.generation = place->generation;
        plan.plan_id = place->plan_id;
    }
    pass_plan_encode(&plan, out);
    out->failed |= known.failed;
    buffer_free(&known);
}

static void begin_pass(master *self)
{
    buffer encoded = {0};
    encode_plan(self, &encoded);
    if (buffer_check(&encoded, &self->why)) {
        master_broadcast(self, &(message){.kind = MESSAGE_BEGIN_PASS,
                                          .pass = ++self->pass,
                                          .body = buffer_bytes(&encoded)});
    }
    buffer_free(&encoded);
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (self->members[rank].lost) {
            scheduler_leave_out(self->sched, rank);
        }
    }
    self->pass_is_running = true;
    self->pass_is_complete = self->stop_is_ordered = false;
    dispatch_event(self, (event){.kind = EVENT_TICK}, NULL);
}

static void end_pass(master *self)
{
    double deadline = self->context->awake + (self->interrupted ? 0.2 : LAST_WAVE_SECONDS);
    while (scheduler_wave_is_running(self->sched) && self->context->awake < deadline) {
        master_poll(self);
    }
    self->damaged |= scheduler_wave_is_running(self->sched);
    self->pass_is_running = false;
    bool keep_saving = !self->pass_is_complete && !self->interrupted;
    master_broadcast(
        self, &(message){.kind = MESSAGE_END_PASS, .flags = keep_saving ? FLAG_KEEP_SAVING : 0});
}

bool master_stop(master *self)
{
    return failure_to_false(
        failure_set(&self->why, MR_STOPPED, 0,
                    "stopped by SIGUSR1, with its work saved in %s; the same command resumes",
                    self->config->checkpoint));
}

static bool run_pass(master *self)
{
    begin_pass(self);
    while (!self->pass_is_complete && !self->rows_are_lost && !failure_is_set(&self->why)) {
        master_poll(self);
        if (self->stop_requested && self->saved != NULL && !self->pass_is_complete &&
            self->context->awake >= self->stop_deadline) {
            master_stop(self);
        }
    }
    end_pass(self);
    return self->pass_is_complete && !failure_is_set(&self->why);
}

static bool choose_boundaries(master *self, failure *why)
{
    key_order order = job_key_order(self->stage);
    buffer samples = {0};
    bool ok = task_results_samples(self->results, &samples, why) &&
              range_partitioner_choose(&order, buffer_bytes(&samples), self->shape.partitions,
                                       sizing_boundary_memory(&self->config->memory),
                                       &self->shape.boundaries, why);
    buffer_free(&samples);
    return ok;
}

bool pass_sample_keys(master *self)
{
    const work_shape *shape = &self->shape;
    if (self->stage->arrangement != MR_TOTAL_ORDER || shape->partitions <= 1 ||
        shape->splits == 0 || (self->shape_is_saved && self->stage->number == 0)) {
        return true;
    }
    self->sampling = true;
    bool ok =
        make_scheduler(self, 0) && run_pass(self) && master_in_background(self, choose_boundaries);
    self->sampling = false;
    return ok;
}

bool pass_map_and_reduce(master *self)
{
    return make_scheduler(self, self->shape.partitions) &&
           (!saves_tasks(self) || master_in_background(self, plan_resume)) && run_pass(self);
}
