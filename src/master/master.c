#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "cluster/shutdown.h"
#include "master/snapshot.h"
#include "supervisor/front_link.h"

static bool start_workers(master *self)
{
    return coordinator_run(&self->cluster, dirs_open) &&
           coordinator_start(&self->cluster, staging_dir_path(self->dirs.staging));
}

static bool list_inputs(void *context, failure *why)
{
    master *self = context;
    return (self->context->job->has_items || inputs_list(self, why)) &&
           stage_size_splits(self, why);
}

static bool plan_splits(void *context, failure *why)
{
    master *self = context;
    return (self->context->job->has_items || stage_split_files(self, why)) &&
           (!self->stage.shape_is_saved || snapshot_load(self, why));
}

static bool plan(master *self)
{
    if (self->context->job->source != NULL) {
        return true;
    }
    if (!coordinator_run(&self->cluster, list_inputs) ||
        !(self->context->job->has_items || prescan_frames(self)) ||
        !coordinator_run(&self->cluster, plan_splits)) {
        return false;
    }
    event_log *log = &self->log;
    if (self->inputs.files != NULL) {
        log->input_files = input_list_file_count(self->inputs.files);
        log->input_bytes = input_list_stored_bytes(self->inputs.files);
    }
    log->split_size = self->stage.shape.split_size;
    return true;
}

/* A run that was taken over while it slept must not publish. */
static bool holds_checkpoint(const master *self, failure *why)
{
    return self->dirs.checkpoint == NULL || checkpoint_refresh(self->dirs.checkpoint, why);
}

static bool prepare_commit(void *context, failure *why)
{
    master *self = context;
    return holds_checkpoint(self, why) && inputs_check(self, why) &&
           chain_run_commit_hook(self, why);
}

static bool publish(void *context, failure *why)
{
    master *self = context;
    if (!holds_checkpoint(self, why)) {
        return false;
    }
    const mr_job *job = self->context->job;
    const mr_job *last = master_last_stage(self);
    provenance origin = {job->name, job_options_json(job), json_from_strings(&job->inputs),
                         json_from_counters(&self->log.totals)};
    commit_request request = one_file_request(self, why);
    request.origin = &origin;
    request.keep_parts = master_checkpoint(self) != NULL && last->number == 0;
    request.notes = task_results_note_sink(self->results);
    bool ok = ((origin.options != NULL && origin.inputs != NULL && origin.counters != NULL) ||
               fail_memory(why)) &&
              staging_dir_commit(self->dirs.staging, &request, why);
    if (!ok && self->dirs.checkpoint != NULL && atomic_load(&request.stop->signal) != 0) {
        why->status = MR_STOPPED;
    }
    json_decref(origin.options);
    json_decref(origin.inputs);
    json_decref(origin.counters);
    return ok;
}

static bool commit(master *self)
{
    if (!task_results_total_up(self->results, &self->chain.state, &self->why) ||
        master_last_stage(self)->delivers) {
        return !failure_is_set(&self->why);
    }
    const mr_variable *grid = master_last_stage(self)->result_arrays.items;
    if (grid != NULL) { /* its rows are cells, and those of its parts are tiles */
        self->log.output_rows = shape_volume(grid->dimensions, grid->shape);
    }
    event_log_enter(&self->log, PHASE_COMMIT);
    monitor_update(self->progress);
    coordinator_flush_stderr(&self->cluster); /* printed rows must not run into the progress line */
    if (!coordinator_run(&self->cluster, prepare_commit) || !one_file_assemble(self)) {
        return false;
    }
    self->cluster.members.needs_all_ranks = false;
    front_link_send(CHANNEL_COMMITTING, 0, "");
    return coordinator_run(&self->cluster, publish);
}

/* Removing thousands of files takes a while, and the workers must go on hearing from us. */
static bool clean_up(void *context, failure *why)
{
    (void)why;
    master *self = context;
    farm_close(self);
    staging_dir_close(self->dirs.staging);
    checkpoint_close(self->dirs.checkpoint,
                     self->committed && !self->context->job->keeps_checkpoint);
    autosave_close(&self->autosave);
    monitor_finish(self->progress, self->committed, &self->why);
    return true;
}

/* The phases of a run. */
static void lead(master *self)
{
    self->committed = start_workers(self) && farm_run(self) && plan(self) && binding_begin(self) &&
                      chain_run(self) && commit(self);
    farm_report_failures(self);
    event_log_enter(&self->log, PHASE_ENDED);
    shutdown_cluster(&self->cluster, self->committed, &self->log.totals, clean_up);
}

static void master_free(master *self)
{
    coordinator_close(&self->cluster);
    task_results_free(self->results);
    monitor_free(self->progress);
    event_log_release(&self->log);
    passes_free(&self->pass);
    one_file_free(&self->file);
    stage_free(&self->stage);
    free(self->pins.ranks);
    chain_free(&self->chain);
    binding_free(&self->binding);
    inputs_free(self);
    free(self);
}

bool master_lead(rank_context *context, worker *local, const failure *cannot_start, failure *why)
{
    master *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return false;
    }
    self->context = context;
    self->config = &context->config;
    self->local = local;
    self->why = *cannot_start;
    self->results = task_results_new(&self->log, why);
    bool ok = coordinator_open(&self->cluster, worker_member(local), context->threads,
                               event_loop_hooks(self), &self->why) &&
              self->results != NULL &&
              event_log_init(&self->log, context->job != NULL ? context->job->name : "",
                             self->cluster.members.size, why);
    if (ok) {
        self->log.node_count = comm_node_count(context->ranks);
        self->log.memory = context->config.memory.total;
        self->progress = monitor_new(context->job, self->config, &self->log, why);
        ok = self->progress != NULL;
    }
    if (ok) {
        lead(self);
    }
    if (!ok && !failure_is_set(why)) {
        fail_as(why, &self->why);
    }
    master_free(self);
    return ok;
}
