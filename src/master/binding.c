#include "master/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static size_t table_count(const master *self)
{
    const table_input *tables = self->config->format.tables;
    return tables != NULL ? tables->count : 0;
}

static void encode_tables(master *self, buffer *out)
{
    if (self->config->format.joins_datasets) {
        input_list_take_joined(self->inputs.files, out);
        return;
    }
    buffer_put_u64(out, self->binding.is_guess);
    for (size_t table = 0; table < table_count(self); table++) {
        buffer whole = {0};
        uint64_t bytes =
            input_list_whole_table(self->inputs.files, table, self->log.node_count, &whole);
        if (self->binding.forbids_broadcast) {
            buffer_clear(&whole);
        }
        table_binding_encode(input_list_evidence(self->inputs.files, table), bytes,
                             buffer_bytes(&whole), out);
        out->failed |= whole.failed;
        buffer_free(&whole);
    }
}

void binding_take_answer(master *self, uint32_t rank, const message *answer)
{
    job_binding *binding = &self->binding;
    if (binding->answers == NULL) {
        return;
    }
    binding->answers[rank] = (bind_answer){true, answer->bytes};
    if (answer->status != MR_OK &&
        (!failure_is_set(&binding->refusal) || rank < binding->refusing_rank)) {
        failure_clear(&binding->refusal);
        failure_set(&binding->refusal, (mr_status)answer->status, 0, "%s", answer->text);
        binding->refusing_rank = rank;
        binding->refusal_is_final = (answer->flags & FLAG_FINAL) != 0;
    }
}

static void await_answers(master *self)
{
    job_binding *binding = &self->binding;
    const membership *members = &self->cluster.members;
    for (uint32_t rank = 0; rank < members->size; rank++) {
        while (!binding->answers[rank].has_come && !members->peers[rank].is_lost &&
               !failure_is_set(&self->why)) {
            coordinator_poll(&self->cluster);
        }
    }
    binding->digest = binding->answers[0].digest;
    for (uint32_t rank = 1; rank < members->size && !failure_is_set(&binding->refusal); rank++) {
        if (binding->answers[rank].has_come && binding->answers[rank].digest != binding->digest) {
            fail(&self->why, "bind has set up different jobs on ranks 0 and %" PRIu32, rank);
        }
    }
}

/* False with no failure set if the binding refutes the guess. */
static bool bind_ranks(master *self)
{
    job_binding *binding = &self->binding;
    buffer tables = {0};
    encode_tables(self, &tables);
    failure_clear(&binding->refusal);
    binding->answers = array_new(self->cluster.members.size, sizeof *binding->answers, &self->why);
    if (binding->answers != NULL && buffer_check(&tables, &self->why)) {
        master_broadcast(self, &(message){.kind = MESSAGE_BIND, .body = buffer_bytes(&tables)});
        await_answers(self);
    }
    buffer_free(&tables);
    free(binding->answers);
    binding->answers = NULL;
    if (failure_is_set(&binding->refusal) && (!binding->is_guess || binding->refusal_is_final)) {
        fail_as(&self->why, &binding->refusal);
    }
    return !failure_is_set(&self->why) && !failure_is_set(&binding->refusal) &&
           dirs_check_arrays(self, &self->why);
}

/* A guess is made again from the same files, so only the outcome of a prescan is saved. */
static bool save_binding(master *self)
{
    const job_binding *binding = &self->binding;
    buffer *out = &self->stage.shape.binding;
    buffer_clear(out);
    buffer_put_u64(out, binding->digest);
    buffer_put_u64(out, binding->forbids_broadcast);
    buffer_put_bytes(out, buffer_bytes(&binding->parser_states));
    for (size_t table = 0; binding->parser_states.size > 0 && table < table_count(self); table++) {
        table_evidence_encode(input_list_evidence(self->inputs.files, table), out);
    }
    return buffer_check(out, &self->why);
}

static bool load_binding(master *self, uint64_t *digest)
{
    job_binding *binding = &self->binding;
    cursor in = cursor_over(buffer_bytes(&self->stage.shape.binding));
    *digest = cursor_u64(&in);
    binding->forbids_broadcast = cursor_u64(&in) != 0;
    mr_bytes states = cursor_bytes(&in);
    if (states.size == 0) {
        return cursor_check(&in, "the checkpoint's plan", &self->why);
    }
    binding->is_guess = false;
    buffer_append(&binding->parser_states, states.data, states.size);
    split_plan_set_parser_states(self->inputs.splits, (uint8_t *)binding->parser_states.data);
    in.failed |= states.size != self->stage.shape.splits;
    bool ok = buffer_check(&binding->parser_states, &self->why);
    for (size_t table = 0; ok && table < table_count(self); table++) {
        table_evidence *evidence = input_list_evidence(self->inputs.files, table);
        table_evidence_free(evidence);
        ok = table_evidence_merge(evidence, &in, &self->why);
    }
    return ok;
}

/* The next plan that is saved has another identifier, so no old work can pass for its own. */
static void forget_saved_work(master *self)
{
    self->stage.shape_is_saved = false;
    chain_free(&self->chain);
    self->chain = (stage_chain){.latest_id = self->chain.latest_id};
}

static bool begin_again(master *self)
{
    self->binding.is_refuted = self->binding.cancels_broadcast = false;
    self->binding.starts_over = true;
    forget_saved_work(self);
    event_log_start_over(&self->log);
    return stage_begin(self, self->context->job);
}

static bool make_exact(master *self)
{
    job_binding *binding = &self->binding;
    binding->is_guess = binding->is_on_trial = false;
    bool had_begun = passes_have_run(&self->pass) && !job_has_farm(self->context->job);
    uint64_t guessed = binding->digest;
    if (!begin_again(self) || !prescan_run(self) || !bind_ranks(self)) {
        return false;
    }
    event_log_start_over(&self->log);
    if (had_begun && binding->digest != guessed && !self->config->quiet) {
        say("the columns were not as a sample suggested, so the job starts over; --types avoids "
            "that");
    }
    return save_binding(self);
}

bool binding_start_over(master *self)
{
    if (!self->binding.cancels_broadcast) {
        return make_exact(self);
    }
    self->binding.forbids_broadcast = true;
    if (begin_again(self) && bind_ranks(self)) {
        return save_binding(self);
    }
    return !failure_is_set(&self->why) && make_exact(self);
}

bool binding_begin(master *self)
{
    job_binding *binding = &self->binding;
    if (!job_needs_binding(self->context->job)) {
        return true;
    }
    binding->is_guess = table_count(self) > 0 && input_list_has_text_tables(self->inputs.files);
    uint64_t saved_digest = 0;
    if (self->stage.shape_is_saved && !load_binding(self, &saved_digest)) {
        return false;
    }
    /* A row that is misread under a guess must not pass for a bad record. */
    if (!bind_ranks(self) || (binding->is_guess && (self->config->skip_bad_records > 0 ||
                                                    job_has_farm(self->context->job)))) {
        return !failure_is_set(&self->why) && make_exact(self);
    }
    if (self->stage.shape_is_saved && binding->digest != saved_digest) {
        say("warning: the job is set up differently this time, perhaps for another --memory, so "
            "it starts afresh");
        forget_saved_work(self);
    }
    binding->is_on_trial = binding->is_guess && chain_is_at_start(&self->chain);
    return save_binding(self);
}

bool binding_refute(master *self, const char *cause)
{
    job_binding *binding = &self->binding;
    binding->cancels_broadcast |= !binding->forbids_broadcast && self->stage.job->number == 0 &&
                                  strstr(cause, BROADCAST_CANCELLED) != NULL;
    binding->is_refuted = binding->is_on_trial || binding->cancels_broadcast;
    return binding->is_refuted;
}

void binding_confirm(master *self)
{
    if (self->binding.is_on_trial && !self->binding.is_refuted && !self->pass.is_sample) {
        self->binding.is_on_trial = false;
        task_results_take_held_notes(self->results, &self->why);
    }
}

void binding_free(job_binding *binding)
{
    buffer_free(&binding->parser_states);
}
