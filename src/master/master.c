#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "job/job.h"

/* A last message to a rank that died after its goodbye may never leave. */
#define RELEASE_SECONDS 3.0

static bool greet_workers(master *self)
{
    if (!master_in_background(self, plan_open_places)) {
        return false;
    }
    self->leases_are_taken = true;
    master_broadcast(self,
                     &(message){.kind = MESSAGE_WELCOME, .text = staging_dir_path(self->space)});
    while (self->awaited > 0 && !failure_is_set(&self->why)) {
        master_poll(self);
    }
    return !failure_is_set(&self->why);
}

static bool plan(master *self)
{
    if (self->context->job->source != NULL) {
        return true;
    }
    if (!master_in_background(self, plan_work)) {
        return false;
    }
    event_log *log = &self->log;
    log->input_files = input_list_file_count(self->files);
    log->input_bytes = input_list_stored_bytes(self->files);
    log->split_size = self->shape.split_size;
    return true;
}

static bool publish(master *self, failure *why)
{
    /* A run that was taken over while it slept must not publish. */
    if (self->saved != NULL && !checkpoint_refresh(self->saved, why)) {
        return false;
    }
    const mr_job *job = self->context->job;
    provenance origin = {job->name, job_options_json(job), json_from_strings(&job->inputs),
                         json_from_counters(&self->log.totals)};
    commit_request request = {.schema = job_result_schema(self->stage),
                              .origin = &origin,
                              .parts = self->chain.rows.parts,
                              .part_count = self->chain.rows.count,
                              .keep_parts = self->saved != NULL && self->stage->number == 0,
                              .memory = self->config->memory.work,
                              .notes = task_results_note_sink(self->results),
                              .json = plan_json_rows(self, why),
                              .stop = &self->context->supervisor->stop};
    bool ok = ((origin.options != NULL && origin.inputs != NULL && origin.counters != NULL) ||
               fail_memory(why)) &&
              plan_check_input(self, why) && staging_dir_commit(self->space, &request, why);
    if (!ok && self->saved != NULL && atomic_load(&request.stop->signal) != 0) {
        why->status = MR_STOPPED;
    }
    json_decref(origin.options);
    json_decref(origin.inputs);
    json_decref(origin.counters);
    return ok;
}

static bool commit(master *self)
{
    if (!task_results_total_up(self->results, &self->chain, &self->why) || self->stage->delivers) {
        return !failure_is_set(&self->why);
    }
    event_log_enter(&self->log, PHASE_COMMIT);
    monitor_update(self->watcher);
    master_flush_stderr(self); /* printed rows must not run into the progress line */
    return master_in_background(self, publish);
}

static void announce_outcome(master *self)
{
    buffer totals = {0};
    counters_encode(&self->log.totals, &totals);
    master_broadcast(self, &(message){.kind = MESSAGE_FINISH,
                                      .status = self->why.status,
                                      .text = self->why.message,
                                      .body = buffer_bytes(&totals)});
    buffer_free(&totals);
    self->finishing = true;
    self->awaited = 0;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        self->awaited += !self->members[rank].lost;
    }
    while (self->awaited > 0) {
        master_poll(self);
    }
}

/* Removing thousands of files takes a while, and the workers must go on hearing from us. */
static bool close_places(master *self, failure *why)
{
    (void)why;
    staging_dir_close(self->space);
    checkpoint_close(self->saved, self->committed);
    return true;
}

static bool save_figures(master *self, failure *why)
{
    (void)why;
    monitor_finish(self->watcher, self->committed, &self->why);
    return true;
}

static bool all_is_sent(const master *self)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (!self->members[rank].lost && !mailbox_is_flushed(self->mail, rank)) {
            return false;
        }
    }
    return true;
}

static void release_workers(master *self)
{
    master_broadcast(
        self, &(message){.kind = MESSAGE_RELEASE, .flags = self->damaged ? FLAG_DAMAGED : 0});
    double deadline = self->context->awake + RELEASE_SECONDS;
    while (!worker_has_ended(self->local) ||
           (!all_is_sent(self) && self->context->awake < deadline)) {
        mailbox_poll(self->mail);
        worker_poll(self->local, false);
    }
}

/* The phases of a run. */
static void lead(master *self)
{
    self->committed = greet_workers(self) && plan(self) && chain_run(self) && commit(self);
    event_log_enter(&self->log, PHASE_ENDED);
    announce_outcome(self);
    membership_see_off_the_lost(self);
    master_flush_stderr(self);
    master_finish_in_background(self, close_places);
    master_finish_in_background(self, save_figures);
    release_workers(self);
}

static void master_free(master *self)
{
    for (uint32_t rank = 0; self->members != NULL && rank < self->size; rank++) {
        buffer_free(&self->members[rank].own_files);
    }
    free(self->members);
    folder_poller_free(self->poller);
    stderr_writer_free(self->errors);
    mailbox_free(self->mail);
    task_results_free(self->results);
    monitor_free(self->watcher);
    event_log_release(&self->log);
    scheduler_free(self->sched);
    split_plan_free(self->plan);
    input_list_free(self->files);
    string_list_free(&self->restorable.paths);
    buffer_free(&self->restorable.split_counts);
    buffer_free(&self->shape.boundaries);
    buffer_free(&self->feeds);
    buffer_free(&self->reduce_entries);
    buffer_free(&self->wire);
    chain_state_free(&self->chain);
    buffer_free(&self->stage_checkpoint);
    free(self->weights);
    free(self->lost_folder);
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
    self->size = self->awaited = comm_size(context->ranks);
    self->members = array_new(self->size, sizeof *self->members, why);
    self->mail = mailbox_for_master(context->ranks, context->mail, why);
    self->results = task_results_new(&self->log, why);
    self->errors = stderr_writer_new(why);
    self->poller = folder_poller_new(why);
    bool ok =
        self->errors != NULL && self->poller != NULL && self->members != NULL &&
        self->mail != NULL && self->results != NULL &&
        event_log_init(&self->log, context->job != NULL ? context->job->name : "", self->size, why);
    if (ok) {
        self->log.node_count = comm_node_count(context->ranks);
        self->log.memory = context->config.memory.total;
        self->watcher = monitor_new(context->job, self->config, &self->log, why);
        ok = self->watcher != NULL;
    }
    if (ok) {
        lead(self);
    }
    master_free(self);
    return ok;
}
