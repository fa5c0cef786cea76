/* Setting a rank up for a pass, and clearing up once nothing uses that any more. */
#include "worker/state.h"

#include <stdlib.h>

#include "base/array.h"

static void dispose_of_pass(work_item *work)
{
    pass_state *state = (pass_state *)work;
    mapper_free(state->mapping);
    reducer_free(state->reducing);
    split_reader_free(state->prescan_reader);
    map_output_free(state->output);
    for (size_t i = 0; i < SCHED_RECEIVE_BUFFERS; i++) {
        receive_buffer_release(&state->buffers[i]);
    }
    stage_outputs_release(&state->outputs);
    free(state->shared.held);
    globals_free(&state->shared.known);
    buffer_free(&state->open_splits);
    free(state->autosave.folder);
    buffer_free(&state->encoded_plan);
}

static void forget_pass(work_item *work)
{
    free(work);
}

/* Closing a large scratch file takes too long for this thread. */
void pass_release(worker *self, pass_state *state)
{
    if (state != NULL && --state->users == 0) {
        state->disposal = (work_item){.run = dispose_of_pass, .done = forget_pass};
        executor_submit(self->context->threads, QUEUE_COMPUTE, &state->disposal);
    }
}

static bool read_plan(worker *self, pass_state *state, mr_bytes encoded, failure *why)
{
    const rank_context *context = self->context;
    pass_plan plan;
    buffer_append(&state->encoded_plan, encoded.data, encoded.size);
    if (!buffer_check(&state->encoded_plan, why) ||
        !pass_plan_decode(buffer_bytes(&state->encoded_plan), &plan, why)) {
        return false;
    }
    state->shared = (pass){.job = job_stage(context->job, plan.stage),
                           .config = &context->config,
                           .splits = plan.splits,
                           .partitions = plan.partitions,
                           .bytes_per_rank = plan.bytes_per_rank,
                           .only_samples = plan.only_samples,
                           .prescan = plan.prescan,
                           .boundaries = plan.boundaries,
                           .round = plan.round,
                           .maker = job_stage(context->job, plan.maker)};
    state->tables = comm_rank(context->ranks) == 0 ? plan.master_tables : plan.worker_tables;
    if (*plan.checkpoint_folder != '\0') {
        state->saving = (checkpoint_place){plan.checkpoint_folder, plan.generation, plan.plan_id};
        state->saves_tasks = plan.saves_tasks;
    }
    if (state->shared.job == NULL || state->shared.maker == NULL) {
        return fail(why, "the ranks have built jobs with different stages");
    }
    return globals_aggregate_encoded(&state->shared.known, plan.globals, why) &&
           pass_connect_rows(self, state, &plan, why);
}

static bool set_up_pass(worker *self, pass_state *state, mr_bytes encoded, failure *why)
{
    const memory_budget *memory = &self->context->config.memory;
    for (size_t i = 0; i < SCHED_RECEIVE_BUFFERS; i++) {
        state->buffers[i] = receive_buffer_make(memory->receive_buffer, self->scratch);
    }
    if (!read_plan(self, state, encoded, why)) {
        return false;
    }
    state->output =
        map_output_new(state->shared.partitions, memory->store - state->tables, self->scratch, why);
    if (state->output != NULL && state->saves_tasks) {
        map_output_separate_segments(state->output);
    }
    if (state->output != NULL && state->shared.prescan != PRESCAN_NONE) {
        state->prescan_reader = split_reader_new(&self->context->config.format, why);
        return state->prescan_reader != NULL;
    }
    state->mapping = state->output != NULL ? mapper_new(&state->shared, state->output, why) : NULL;
    state->reducing = state->mapping != NULL ? reducer_new(&state->shared, why) : NULL;
    return state->reducing != NULL;
}

void pass_begin(worker *self, const message *request)
{
    failure why = {0};
    self->pass = array_new(1, sizeof *self->pass, &why);
    if (self->pass != NULL) {
        *self->pass = (pass_state){.number = request->pass,
                                   .users = 1,
                                   .open_segment = SCHED_NONE,
                                   .autosave.began = self->link.now};
    }
    if (self->pass == NULL || !set_up_pass(self, self->pass, request->body, &why)) {
        member_report_fatal(&self->link, &why);
    }
}
