/* From one stage to the next, round loops, and back to the last milestone when rows are lost.
 *
 * A milestone is a chain_state whose rows are durable files in the checkpoint. Without one, the
 * start of the job serves. */
#include "master/state.h"

#include <stdlib.h>
#include <unistd.h>

#include "task/stage_output.h"
#include "task/task.h"

#define MILESTONE_NAME PLAN_NAME ".stage"

static char *milestone_path(const master *self, failure *why)
{
    return string_format(why, "%s/" MILESTONE_NAME, checkpoint_get_place(self->saved)->folder);
}

static bool return_to_milestone(master *self, failure *why)
{
    chain_state_free(&self->chain);
    return self->milestone.size == 0 ||
           chain_state_decode(buffer_bytes(&self->milestone),
                              checkpoint_get_place(self->saved)->folder, &self->chain, why);
}

static bool verify_milestone(master *self, failure *why)
{
    const chain_state *chain = &self->chain;
    bool ok = return_to_milestone(self, why) &&
              ((job_stage(self->context->job, chain->stage) != NULL &&
                job_stage(self->context->job, chain->maker) != NULL) ||
               fail(why, "the checkpoint names a stage that the job lacks"));
    for (uint32_t i = 0; ok && i < chain->rows.count; i++) {
        ok = stash_verify_file(chain->rows.parts[i].path, &chain->rows.parts[i].summary, why);
    }
    return ok;
}

bool chain_load_milestone(master *self, failure *why)
{
    buffer body = {0};
    char *path = milestone_path(self, why);
    envelope_state state = path != NULL ? envelope_load(path, &body, NULL, why) : ENVELOPE_FAILED;
    cursor in = cursor_over(buffer_bytes(&body));
    if (state == ENVELOPE_WHOLE && cursor_u64(&in) == checkpoint_get_place(self->saved)->plan_id) {
        failure damage = {0};
        buffer_append(&self->milestone, in.rest.data, in.rest.size);
        if (!buffer_check(&self->milestone, &damage) || !verify_milestone(self, &damage)) {
            say("warning: %s; the job goes back to its first stage", damage.message);
            buffer_free(&self->milestone);
            chain_state_free(&self->chain);
        }
    }
    buffer_free(&body);
    free(path);
    return state != ENVELOPE_FAILED;
}

static void remove_files(const pass_output *rows)
{
    for (uint32_t i = 0; i < rows->count; i++) {
        if (*rows->parts[i].path != '\0') {
            unlink(rows->parts[i].path); /* or else it goes when the job ends */
        }
    }
}

static bool save_milestone(master *self, failure *why)
{
    const checkpoint_place *place = checkpoint_get_place(self->saved);
    chain_state earlier = {0};
    buffer body = {0};
    char *path = milestone_path(self, why);
    bool ok = path != NULL &&
              (self->milestone.size == 0 ||
               chain_state_decode(buffer_bytes(&self->milestone), place->folder, &earlier, why));
    buffer_clear(&self->milestone);
    ok = ok && chain_state_encode(&self->chain, &self->milestone, why);
    buffer_put_u64(&body, place->plan_id);
    buffer_append(&body, self->milestone.data, self->milestone.size);
    ok = ok && envelope_save(path, &body, why);
    /* The first stage's files have receipts, and serve if a later milestone is damaged. */
    if (ok && earlier.maker > 0) {
        remove_files(&earlier.rows);
    }
    chain_state_free(&earlier);
    buffer_free(&body);
    free(path);
    return ok;
}

static bool refuse_to_emit(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value;
    return fail(why, "the function that decides on a loop cannot emit");
}

static bool loop_goes_on(master *self, failure *why)
{
    const atomic_bool never = false;
    ledger book = {0};
    pass shared = {.job = self->stage,
                   .chosen = self->chosen,
                   .round = chain_state_round(&self->chain, self->stage->number),
                   .known = self->chain.known};
    mr_task task = task_in_pass(&shared, 0, &never, &book, why);
    task_set_output(&task, MR_BYTES, MR_BYTES, (record_sink){refuse_to_emit, NULL});
    bool again = self->stage->again(&task);
    buffer encoded = {0};
    if (!failure_is_set(why) && counters_add_all(&self->chain.totals, &book.counts, why) &&
        ledger_encode(&book, &encoded, why)) {
        harvest_take_notes(self->crop, buffer_bytes(&encoded), why);
    }
    buffer_free(&encoded);
    ledger_clear(&book);
    return again;
}

static bool advance(master *self, failure *why)
{
    chain_state *chain = &self->chain;
    const mr_job *stage = self->stage;
    if (!self->rows_are_milestone) {
        remove_files(&chain->rows);
    }
    pass_output_free(&chain->rows);
    if (!harvest_end_pass(self->crop, chain, why)) {
        return false;
    }
    bool again = stage->again != NULL && loop_goes_on(self, why);
    chain->maker = stage->number;
    chain->stage = again ? stage->loop_start->number : stage->number + 1;
    self->rows_are_milestone = self->saves_rows;
    return !failure_is_set(why) && chain_state_count_round(chain, stage->number, why) &&
           (!self->saves_rows || save_milestone(self, why));
}

/* The first stage always saves, since the checkpoint keeps its work task by task. */
static bool is_time_to_save(const master *self)
{
    return self->saved != NULL && self->stage->next != NULL &&
           (self->stage->number == 0 || self->stop_requested ||
            self->context->awake - self->last_milestone >= self->chosen->checkpoint_interval);
}

static bool run_stage(master *self)
{
    self->saves_rows = is_time_to_save(self);
    self->rows_are_lost = self->has_sampled = false;
    if (splits_prepare(self) && pass_sample_keys(self) && pass_map_and_reduce(self)) {
        if (self->saves_rows) {
            self->last_milestone = self->context->awake;
        }
        return master_in_background(self, advance);
    }
    if (failure_is_set(&self->why)) {
        return false;
    }
    self->rows_are_milestone = true;
    return return_to_milestone(self, &self->why);
}

bool chain_run(master *self)
{
    self->rows_are_milestone = true;
    while ((self->stage = job_stage(self->context->job, self->chain.stage)) != NULL) {
        if (self->stop_requested && self->saved != NULL && self->rows_are_milestone &&
            self->stage->number > 0) {
            return master_stop(self);
        }
        if (!run_stage(self)) {
            return false;
        }
    }
    self->stage = job_stage(self->context->job, self->chain.maker);
    return true;
}
