#include "master/snapshot.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "master/state.h"
#include "task/stage_output.h"

#define STAGE_CHECKPOINT_NAME PLAN_NAME ".stage"
#define ROUNDS_BETWEEN_SNAPSHOTS 16

static char *stage_checkpoint_path(const master *self, failure *why)
{
    return string_format(why, "%s/" STAGE_CHECKPOINT_NAME,
                         checkpoint_get_place(master_checkpoint(self))->folder);
}

static bool is_time_to_save(const master *self, const mr_job *stage)
{
    bool is_late = master_now(self) - self->chain.last_saved >= self->config->checkpoint_interval;
    uint64_t round = chain_state_round(&self->chain.state, stage->number);
    /* The first stage always saves, since the checkpoint keeps its work task by task. */
    if (self->dirs.checkpoint != NULL &&
        (chain_is_at_start(&self->chain) || self->signals.save_and_stop || is_late)) {
        return true;
    }
    return self->cluster.members.size > 1 && stage->again != NULL &&
           (is_late || round % ROUNDS_BETWEEN_SNAPSHOTS == 0);
}

/* A snapshot that is due stays so until every cache that the loop renews has been written too. */
row_storage snapshot_choose_storage(master *self, const mr_job *stage)
{
    bool has_checkpoint = self->dirs.checkpoint != NULL;
    if (stage->next == NULL || (!has_checkpoint && self->cluster.members.size == 1)) {
        return ROWS_ON_RANKS;
    }
    self->chain.snapshot_is_due |= is_time_to_save(self, stage);
    if (!self->chain.snapshot_is_due && (!stage->is_cached || job_renews_cache(stage))) {
        return ROWS_ON_RANKS;
    }
    return has_checkpoint ? ROWS_IN_CHECKPOINT : ROWS_IN_STAGING;
}

static bool has_rows(const chain_state *state, const pass_output *rows)
{
    const pass_output *kept = chain_state_rows_of(state, rows->stage);
    return kept != NULL && kept->id == rows->id;
}

/* The first stage's files have commit markers, and serve if the snapshot is damaged. */
static void remove_files(const pass_output *rows)
{
    for (uint32_t i = 0; !rows->has_commit_markers && i < rows->count; i++) {
        if (*rows->parts[i].path != '\0') {
            unlink(rows->parts[i].path); /* or else it goes when the job ends */
        }
    }
}

void snapshot_release_rows(const master *self, pass_output *rows)
{
    if (!has_rows(&self->chain.snapshot, rows)) {
        remove_files(rows);
    }
    pass_output_free(rows);
}

/* Removes the files of `old` that `kept` lacks, and makes it a copy of `kept`. */
static bool replace_state(chain_state *old, const chain_state *kept, failure *why)
{
    for (size_t i = 0; i <= old->cache_count; i++) {
        if (!has_rows(kept, chain_state_output(old, i))) {
            remove_files(chain_state_output(old, i));
        }
    }
    chain_state_free(old);
    return chain_state_copy(kept, old, why);
}

bool snapshot_save(const master *self, const chain_state *state, failure *why)
{
    buffer body = {0};
    buffer_put_u64(&body, checkpoint_get_place(master_checkpoint(self))->plan_id);
    char *path = stage_checkpoint_path(self, why);
    bool ok =
        path != NULL && chain_state_encode(state, &body, why) && file_header_save(path, &body, why);
    buffer_free(&body);
    free(path);
    return ok;
}

bool snapshot_take(master *self, failure *why)
{
    stage_chain *chain = &self->chain;
    row_storage least = chain->storage;
    for (size_t i = 0; i <= chain->state.cache_count; i++) {
        const pass_output *rows = chain_state_output(&chain->state, i);
        least = rows->count > 0 && rows->storage < least ? rows->storage : least;
    }
    chain->rows_are_saved = least == ROWS_IN_CHECKPOINT;
    if (least == ROWS_ON_RANKS) {
        return true;
    }
    chain->snapshot_is_due = false;
    chain->snapshot_is_saved = chain->rows_are_saved;
    autosave_snapshot(self);
    return (!chain->rows_are_saved || snapshot_save(self, &chain->state, why)) &&
           replace_state(&chain->snapshot, &chain->state, why);
}

bool snapshot_restore(master *self, failure *why)
{
    self->chain.rows_are_saved = self->chain.snapshot_is_saved;
    return replace_state(&self->chain.state, &self->chain.snapshot, why);
}

static bool verify(const master *self, const chain_state *state, failure *why)
{
    const mr_job *job = self->context->job;
    bool ok = true;
    for (size_t i = 0; ok && i <= state->cache_count; i++) {
        const pass_output *rows = chain_state_output(state, i);
        ok = (job_stage(job, state->stage) != NULL && job_stage(job, rows->stage) != NULL) ||
             fail(why, "the checkpoint names a stage that the job lacks");
        for (const finished_part *part = rows->parts;
             ok && rows->count > 0 && part < rows->parts + rows->count; part++) {
            ok = stage_output_verify_file(part->path, &part->summary, why);
        }
    }
    return ok;
}

bool snapshot_load(master *self, failure *why)
{
    const checkpoint_place *place = checkpoint_get_place(master_checkpoint(self));
    const char *moved_to = self->dirs.checkpoint != NULL ? place->folder : NULL;
    stage_chain *chain = &self->chain;
    buffer body = {0};
    char *path = stage_checkpoint_path(self, why);
    file_header_state state =
        path != NULL ? file_header_load(path, &body, NULL, why) : FILE_HEADER_FAILED;
    cursor in = cursor_over(buffer_bytes(&body));
    failure damage = {0};
    if (state == FILE_HEADER_WHOLE && cursor_u64(&in) == place->plan_id &&
        !(chain_state_decode(in.rest, moved_to, &chain->snapshot, &damage) &&
          verify(self, &chain->snapshot, &damage))) {
        say("warning: %s; the job goes back to its first stage", damage.message);
        chain_state_free(&chain->snapshot);
    }
    chain->latest_id = chain->snapshot.rows.id;
    chain->snapshot_is_saved = chain->latest_id > 0;
    buffer_free(&body);
    free(path);
    return state != FILE_HEADER_FAILED && snapshot_restore(self, why);
}
