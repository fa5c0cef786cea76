/* From one stage to the next, round loops, and back to the last stage checkpoint when rows are
 * lost.
 *
 * A stage checkpoint is a chain_state whose rows are durable files in the checkpoint. Without one,
 * the start of the job serves. */
#include "master/state.h"

#include <stdlib.h>
#include <unistd.h>

#include "task/stage_output.h"
#include "task/task.h"

#define STAGE_CHECKPOINT_NAME PLAN_NAME ".stage"

static char *stage_checkpoint_path(const master *self, failure *why)
{
    return string_format(why, "%s/" STAGE_CHECKPOINT_NAME,
                         checkpoint_get_place(self->saved)->folder);
}

static bool return_to_stage_checkpoint(master *self, failure *why)
{
    chain_state_free(&self->chain);
    return self->stage_checkpoint.size == 0 ||
           chain_state_decode(buffer_bytes(&self->stage_checkpoint),
                              checkpoint_get_place(self->saved)->folder, &self->chain, why);
}

static bool verify_stage_checkpoint(master *self, failure *why)
{
    const chain_state *chain = &self->chain;
    bool ok = return_to_stage_checkpoint(self, why) &&
              ((job_stage(self->context->job, chain->stage) != NULL &&
                job_stage(self->context->job, chain->maker) != NULL) ||
               fail(why, "the checkpoint names a stage that the job lacks"));
    for (uint32_t i = 0; ok && i < chain->rows.count; i++) {
        ok =
            stage_output_verify_file(chain->rows.parts[i].path, &chain->rows.parts[i].summary, why);
    }
    return ok;
}

bool chain_load_stage_checkpoint(master *self, failure *why)
{
    buffer body = {0};
    char *path = stage_checkpoint_path(self, why);
    file_header_state state =
        path != NULL ? file_header_load(path, &body, NULL, why) : FILE_HEADER_FAILED;
    cursor in = cursor_over(buffer_bytes(&body));
    if (state == FILE_HEADER_WHOLE &&
        cursor_u64(&in) == checkpoint_get_place(self->saved)->plan_id) {
        failure damage = {0};
        buffer_append(&self->stage_checkpoint, in.rest.data, in.rest.size);
        if (!buffer_check(&self->stage_checkpoint, &damage) ||
            !verify_stage_checkpoint(self, &damage)) {
            say("warning: %s; the job goes back to its first stage", damage.message);
            buffer_free(&self->stage_checkpoint);
            chain_state_free(&self->chain);
        }
    }
    buffer_free(&body);
    free(path);
    return state != FILE_HEADER_FAILED;
}

static void remove_files(const pass_output *rows)
{
    for (uint32_t i = 0; i < rows->count; i++) {
        if (*rows->parts[i].path != '\0') {
            unlink(rows->parts[i].path); /* or else it goes when the job ends */
        }
    }
}

static bool save_stage_checkpoint(master *self, failure *why)
{
    const checkpoint_place *place = checkpoint_get_place(self->saved);
    chain_state earlier = {0};
    buffer body = {0};
    char *path = stage_checkpoint_path(self, why);
    bool ok = path != NULL && (self->stage_checkpoint.size == 0 ||
                               chain_state_decode(buffer_bytes(&self->stage_checkpoint),
                                                  place->folder, &earlier, why));
    buffer_clear(&self->stage_checkpoint);
    ok = ok && chain_state_encode(&self->chain, &self->stage_checkpoint, why);
    buffer_put_u64(&body, place->plan_id);
    buffer_append(&body, self->stage_checkpoint.data, self->stage_checkpoint.size);
    ok = ok && file_header_save(path, &body, why);
    /* The first stage's files have commit markers, and serve if a later stage checkpoint is
     * damaged. */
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
    task_metadata metadata = {0};
    pass shared = {.job = self->stage,
                   .config = self->config,
                   .round = chain_state_round(&self->chain, self->stage->number),
                   .known = self->chain.known};
    mr_task task = task_in_pass(&shared, 0, &never, &metadata, why);
    task_set_output(&task, MR_BYTES, MR_BYTES, (record_sink){refuse_to_emit, NULL});
    bool again = self->stage->again(&task);
    buffer encoded = {0};
    if (!failure_is_set(why) && counters_add_all(&self->chain.totals, &metadata.counts, why) &&
        task_metadata_encode(&metadata, &encoded, why)) {
        task_results_take_notes(self->results, buffer_bytes(&encoded), why);
    }
    buffer_free(&encoded);
    task_metadata_clear(&metadata);
    return again;
}

static bool advance(master *self, failure *why)
{
    chain_state *chain = &self->chain;
    const mr_job *stage = self->stage;
    if (!self->rows_are_stage_checkpoint) {
        remove_files(&chain->rows);
    }
    pass_output_free(&chain->rows);
    if (!task_results_end_pass(self->results, chain, why)) {
        return false;
    }
    bool again = stage->again != NULL && loop_goes_on(self, why);
    chain->maker = stage->number;
    chain->stage = again ? stage->loop_start->number : stage->number + 1;
    self->rows_are_stage_checkpoint = self->saves_rows;
    return !failure_is_set(why) && chain_state_count_round(chain, stage->number, why) &&
           (!self->saves_rows || save_stage_checkpoint(self, why));
}

/* The first stage always saves, since the checkpoint keeps its work task by task. */
static bool is_time_to_save(const master *self)
{
    return self->saved != NULL && self->stage->next != NULL &&
           (self->stage->number == 0 || self->stop_requested ||
            self->context->awake - self->last_stage_checkpoint >=
                self->config->checkpoint_interval);
}

static bool run_stage(master *self)
{
    self->saves_rows = is_time_to_save(self);
    self->rows_are_lost = self->has_sampled = false;
    if (splits_prepare(self) && pass_sample_keys(self) && pass_map_and_reduce(self)) {
        if (self->saves_rows) {
            self->last_stage_checkpoint = self->context->awake;
        }
        return master_in_background(self, advance);
    }
    if (failure_is_set(&self->why)) {
        return false;
    }
    self->rows_are_stage_checkpoint = true;
    return return_to_stage_checkpoint(self, &self->why);
}

bool chain_run(master *self)
{
    self->rows_are_stage_checkpoint = true;
    while ((self->stage = job_stage(self->context->job, self->chain.stage)) != NULL) {
        if (self->stop_requested && self->saved != NULL && self->rows_are_stage_checkpoint &&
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
