#include "master/state.h"

#include "base/array.h"
#include "master/snapshot.h"
#include "task/task.h"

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

/* `next` is NULL once the job has ended. */
static bool is_needed(const master *self, const pass_output *rows, const mr_job *next)
{
    const mr_job *maker = job_stage(self->context->job, rows->stage);
    const pass_output *latest = &self->chain.state.rows;
    if (rows == latest &&
        (next == NULL || (job_input_kind(next) == INPUT_ROWS && next->mapped_cache == NULL))) {
        return true;
    }
    return rows->count > 0 && next != NULL && maker->is_cached &&
           next->number <= maker->cached_until && (rows == latest || rows->stage != latest->stage);
}

static void release_unneeded_rows(master *self)
{
    chain_state *chain = &self->chain.state;
    const mr_job *next = job_stage(self->context->job, chain->stage);
    size_t kept = 0;
    for (size_t i = 0; i < chain->cache_count; i++) {
        if (is_needed(self, &chain->caches[i], next)) {
            chain->caches[kept++] = chain->caches[i];
        } else {
            snapshot_release_rows(self, &chain->caches[i]);
        }
    }
    chain->cache_count = kept;
    if (!is_needed(self, &chain->rows, next)) {
        pass_output emptied = {.stage = chain->rows.stage, .id = chain->rows.id};
        snapshot_release_rows(self, &chain->rows);
        chain->rows = emptied;
    }
}

static bool advance(void *context, failure *why)
{
    master *self = context;
    chain_state *chain = &self->chain.state;
    const mr_job *stage = self->stage.job;
    if (!ARRAY_APPEND(chain->caches, chain->cache_count, chain->cache_capacity, chain->rows, why)) {
        return false;
    }
    if (!task_results_end_pass(self->results, chain, why)) {
        return false;
    }
    chain->rows.stage = stage->number;
    chain->rows.id = self->chain.latest_id;
    chain->rows.storage = self->chain.storage;
    chain->rows.has_commit_markers =
        self->chain.storage == ROWS_IN_CHECKPOINT && chain_is_at_start(&self->chain);
    bool again = stage->again != NULL && ask_job(self, stage->again, why);
    chain->stage = again ? stage->loop_start->number : stage->number + 1;
    release_unneeded_rows(self);
    return !failure_is_set(why) && chain_state_count_round(chain, stage->number, why) &&
           snapshot_take(self, why);
}

static bool restore(void *context, failure *why)
{
    return snapshot_restore(context, why);
}

static bool run_stage(master *self, const mr_job *job)
{
    self->chain.storage = snapshot_choose_storage(self, job);
    self->chain.latest_id++;
    if (stage_begin(self, job) && passes_run(self)) {
        if (self->chain.snapshot_is_due) {
            self->chain.last_saved = master_now(self);
        }
        return coordinator_run(&self->cluster, advance);
    }
    if (failure_is_set(&self->why)) {
        return false;
    }
    return self->binding.is_refuted ? binding_start_over(self)
                                    : coordinator_run(&self->cluster, restore);
}

bool chain_run(master *self)
{
    for (const mr_job *job;
         (job = job_stage(self->context->job, self->chain.state.stage)) != NULL;) {
        if (signals_want_stop(self) && self->chain.rows_are_saved) {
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
    chain_state_free(&chain->snapshot);
}
