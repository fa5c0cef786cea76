#include "master/state.h"

#include <stdlib.h>
#include <unistd.h>

#include "task/stage_output.h"
#include "task/task.h"

#define STAGE_CHECKPOINT_NAME PLAN_NAME ".stage"

static char *stage_checkpoint_path(const master *self, failure *why)
{
    return string_format(why, "%s/" STAGE_CHECKPOINT_NAME,
                         checkpoint_get_place(self->dirs.checkpoint)->folder);
}

static bool return_to_stage_checkpoint(master *self, failure *why)
{
    chain_state_free(&self->chain.state);
    return self->chain.checkpoint.size == 0 ||
           chain_state_decode(buffer_bytes(&self->chain.checkpoint),
                              checkpoint_get_place(self->dirs.checkpoint)->folder,
                              &self->chain.state, why);
}

static bool verify_stage_checkpoint(master *self, failure *why)
{
    const chain_state *chain = &self->chain.state;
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

bool chain_load_checkpoint(master *self, failure *why)
{
    buffer body = {0};
    char *path = stage_checkpoint_path(self, why);
    file_header_state state =
        path != NULL ? file_header_load(path, &body, NULL, why) : FILE_HEADER_FAILED;
    cursor in = cursor_over(buffer_bytes(&body));
    if (state == FILE_HEADER_WHOLE &&
        cursor_u64(&in) == checkpoint_get_place(self->dirs.checkpoint)->plan_id) {
        failure damage = {0};
        buffer_append(&self->chain.checkpoint, in.rest.data, in.rest.size);
        if (!buffer_check(&self->chain.checkpoint, &damage) ||
            !verify_stage_checkpoint(self, &damage)) {
            say("warning: %s; the job goes back to its first stage", damage.message);
            buffer_free(&self->chain.checkpoint);
            chain_state_free(&self->chain.state);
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
    const checkpoint_place *place = checkpoint_get_place(self->dirs.checkpoint);
    chain_state earlier = {0};
    buffer body = {0};
    char *path = stage_checkpoint_path(self, why);
    bool ok = path != NULL && (self->chain.checkpoint.size == 0 ||
                               chain_state_decode(buffer_bytes(&self->chain.checkpoint),
                                                  place->folder, &earlier, why));
    buffer_clear(&self->chain.checkpoint);
    ok = ok && chain_state_encode(&self->chain.state, &self->chain.checkpoint, why);
    buffer_put_u64(&body, place->plan_id);
    buffer_append(&body, self->chain.checkpoint.data, self->chain.checkpoint.size);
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
    return fail(why, "neither the function that decides on a loop nor a commit hook can emit");
}

/* Calls `decide` as a task of rank 0, and returns its answer. */
static bool ask_job(master *self, mr_again_fn *decide, failure *why)
{
    const atomic_bool never = false;
    task_metadata metadata = {0};
    pass shared = {.job = self->stage.job,
                   .config = self->config,
                   .round = chain_state_round(&self->chain.state, self->stage.job->number),
                   .known = self->chain.state.known};
    mr_task task = task_in_pass(&shared, 0, &never, &metadata, why);
    task_set_output(&task, MR_BYTES, MR_BYTES, (record_sink){refuse_to_emit, NULL});
    bool again = decide(&task);
    buffer encoded = {0};
    if (!failure_is_set(why) &&
        counters_add_all(&self->chain.state.totals, &metadata.counts, why) &&
        task_metadata_encode(&metadata, &encoded, why)) {
        task_results_take_notes(self->results, buffer_bytes(&encoded), why);
    }
    buffer_free(&encoded);
    task_metadata_clear(&metadata);
    return again;
}

static bool call_commit_hook(mr_task *task)
{
    task->job->root->commit_hook(task);
    return true;
}

bool chain_run_commit_hook(master *self, failure *why)
{
    return self->context->job->commit_hook == NULL ||
           (ask_job(self, call_commit_hook, why) && !failure_is_set(why));
}

static bool advance(void *context, failure *why)
{
    master *self = context;
    chain_state *chain = &self->chain.state;
    const mr_job *stage = self->stage.job;
    if (!self->chain.rows_are_saved) {
        remove_files(&chain->rows);
    }
    pass_output_free(&chain->rows);
    if (!task_results_end_pass(self->results, chain, why)) {
        return false;
    }
    bool again = stage->again != NULL && ask_job(self, stage->again, why);
    chain->maker = stage->number;
    chain->stage = again ? stage->loop_start->number : stage->number + 1;
    self->chain.rows_are_saved = self->chain.saves_rows;
    return !failure_is_set(why) && chain_state_count_round(chain, stage->number, why) &&
           (!self->chain.saves_rows || save_stage_checkpoint(self, why));
}

/* The first stage always saves, since the checkpoint keeps its work task by task. */
static bool is_time_to_save(const master *self, const mr_job *job)
{
    return self->dirs.checkpoint != NULL && job->next != NULL &&
           (job->number == 0 || self->signals.save_and_stop ||
            master_now(self) - self->chain.last_saved >= self->config->checkpoint_interval);
}

static bool run_stage(master *self, const mr_job *job)
{
    self->chain.saves_rows = is_time_to_save(self, job);
    if (stage_begin(self, job) && passes_run(self)) {
        if (self->chain.saves_rows) {
            self->chain.last_saved = master_now(self);
        }
        return coordinator_run(&self->cluster, advance);
    }
    if (failure_is_set(&self->why)) {
        return false;
    }
    if (self->binding.is_refuted) {
        return binding_start_over(self);
    }
    self->chain.rows_are_saved = true;
    return return_to_stage_checkpoint(self, &self->why);
}

bool chain_run(master *self)
{
    self->chain.rows_are_saved = true;
    for (const mr_job *job;
         (job = job_stage(self->context->job, self->chain.state.stage)) != NULL;) {
        if (signals_want_stop(self) && self->chain.rows_are_saved && job->number > 0) {
            return signals_stop_job(self);
        }
        if (!run_stage(self, job)) {
            return false;
        }
    }
    return true;
}

void chain_free(stage_chain *chain)
{
    chain_state_free(&chain->state);
    buffer_free(&chain->checkpoint);
}
