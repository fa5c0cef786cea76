/* A pass runs a scheduler over the splits: once to sample keys, if need be, and once for real. */
#include "master/state.h"

#include "job/job.h"
#include "master/sizing.h"
#include "record/ranges.h"

/* From here on one rank is a small price for a master that no task can slow down or crash. */
#define RANKS_FOR_IDLE_MASTER 16
/* How long a job that ends lets its last wave run, so that MPI can be finalised. */
#define LAST_WAVE_SECONDS 2.0

static uint32_t site_of(const void *context, uint32_t split)
{
    return split_plan_site(((const master *)context)->plan, split);
}

static bool rank_holds(const void *context, uint32_t rank, uint32_t site)
{
    const master *self = context;
    return split_plan_site_has_node(self->plan, site, comm_node_of(self->context->ranks, rank));
}

static bool make_scheduler(master *self, uint32_t partitions)
{
    const settings *chosen = self->chosen;
    bool spans_splits =
        !self->sampling && (self->context->job->aggregate != 0 || self->saved != NULL);
    sched_config config = {
        .ranks = self->size,
        .splits = self->shape.splits,
        .partitions = partitions,
        .weights = self->weights,
        .locality = {split_plan_site_count(self->plan), site_of, rank_holds, self},
        .segment_seconds = spans_splits ? chosen->checkpoint_interval : 0,
        .backups = chosen->backups,
        .isolate_all = chosen->isolate,
        .master_works = self->size < RANKS_FOR_IDLE_MASTER || chosen->selection.node_local,
    };
    scheduler *earlier = self->sched;
    self->sched = scheduler_new(&config, &self->why);
    if (self->sched != NULL && earlier != NULL) {
        scheduler_inherit(self->sched, earlier);
    }
    scheduler_free(earlier);
    return self->sched != NULL && harvest_begin_pass(self->crop, partitions, &self->why);
}

static void begin_pass(master *self, const pass_plan *plan)
{
    buffer encoded = {0};
    pass_plan_encode(plan, &encoded);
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
        master_pump(self);
    }
    self->damaged |= scheduler_wave_is_running(self->sched);
    self->pass_is_running = false;
    bool keep_saving = !self->pass_is_complete && !self->interrupted;
    master_broadcast(
        self, &(message){.kind = MESSAGE_END_PASS, .flags = keep_saving ? FLAG_KEEP_SAVING : 0});
}

static bool run_pass(master *self, const pass_plan *plan)
{
    begin_pass(self, plan);
    while (!self->pass_is_complete && !failure_is_set(&self->why)) {
        master_pump(self);
        if (self->stop_is_ordered && !self->pass_is_complete &&
            self->context->awake >= self->stop_deadline) {
            failure_set(&self->why, MR_STOPPED, 0,
                        "stopped by SIGUSR1, with its work saved in %s; the same command resumes",
                        self->chosen->checkpoint);
        }
    }
    end_pass(self);
    return !failure_is_set(&self->why);
}

static bool choose_boundaries(master *self, failure *why)
{
    key_order order = job_key_order(self->context->job);
    buffer samples = {0};
    bool ok = harvest_samples(self->crop, &samples, why) &&
              ranges_choose(&order, buffer_bytes(&samples), self->shape.partitions,
                            &self->shape.boundaries, why);
    buffer_free(&samples);
    return ok;
}

bool pass_sample_keys(master *self)
{
    const work_shape *shape = &self->shape;
    if (self->context->job->arrangement != MR_TOTAL_ORDER || self->resuming ||
        shape->partitions == 1 || shape->splits == 0) {
        return true;
    }
    pass_plan plan = {.splits = shape->splits,
                      .partitions = 1,
                      .sample_blocks = sizing_sample_blocks(shape->splits, shape->partitions),
                      .checkpoint_folder = ""};
    self->sampling = true;
    bool ok = make_scheduler(self, 0) && run_pass(self, &plan) &&
              master_in_background(self, choose_boundaries);
    self->sampling = false;
    return ok;
}

bool pass_map_and_reduce(master *self)
{
    const work_shape *shape = &self->shape;
    pass_plan plan = {.splits = shape->splits,
                      .partitions = shape->partitions,
                      .boundaries = buffer_bytes(&shape->boundaries),
                      .checkpoint_folder = ""};
    if (!make_scheduler(self, shape->partitions) ||
        (self->saved != NULL && !master_in_background(self, plan_resume))) {
        return false;
    }
    if (self->saved != NULL) {
        const checkpoint_place *place = checkpoint_get_place(self->saved);
        plan.checkpoint_folder = place->folder;
        plan.generation = place->generation;
        plan.plan_id = place->plan_id;
    }
    return run_pass(self, &plan) && harvest_total_up(self->crop, &self->why);
}
