/* The rows that a rank holds from one pass to the next: the latest stage's, and the caches. */
#include "worker/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/spare_regions.h"

void stage_outputs_release(stage_outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++) {
        shared_stage_output *output = outputs->items[i];
        if (atomic_fetch_sub(&output->users, 1) == 1) {
            stage_output_free(output->rows);
            free(output);
        }
    }
    free((void *)outputs->items);
    *outputs = (stage_outputs){0};
}

static bool share(stage_outputs *outputs, shared_stage_output *output, failure *why)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (!ARRAY_APPEND(outputs->items, outputs->count, outputs->capacity, output, why)) {
        return false;
    }
    atomic_fetch_add(&output->users, 1);
    return true;
}

static stage_output *new_rows(worker *self, const mr_job *maker, failure *why)
{
    size_t half = self->context->config.memory.stage_output;
    stage_output *rows = stage_output_new(maker->is_cached ? 2 * half : half, self->scratch, why);
    if (rows != NULL) {
        stage_output_share_memory(rows, maker->number, &self->stage_memory,
                                  maker->is_cached ? half / 2 : 0);
    }
    if (rows != NULL && maker->is_pinned) {
        stage_output_hold_files(rows);
    }
    return rows;
}

/* Rows that this rank lacks start empty, and may be loaded from their files. */
static stage_output *find_or_make(worker *self, pass_state *state, uint32_t stage, uint64_t id,
                                  failure *why)
{
    for (size_t i = 0; i < self->outputs.count; i++) {
        shared_stage_output *held = self->outputs.items[i];
        if (held->id == id) {
            return share(&state->outputs, held, why) ? held->rows : NULL;
        }
    }
    const mr_job *maker = job_stage(self->context->job, stage);
    if (maker == NULL) {
        fail(why, "the ranks have built jobs with different stages");
        return NULL;
    }
    shared_stage_output *fresh = array_new(1, sizeof *fresh, why);
    if (fresh == NULL || !share(&state->outputs, fresh, why)) {
        free(fresh);
        return NULL;
    }
    fresh->id = id;
    return fresh->rows = new_rows(self, maker, why);
}

bool pass_connect_rows(worker *self, pass_state *state, const pass_plan *plan, failure *why)
{
    pass *shared = &state->shared;
    if (state->number == 1) {
        atomic_store(&self->stage_memory, 2 * shared->config->memory.stage_output);
    }
    spare_regions_set_limit(shared->job->next != NULL ? shared->config->memory.total / 16 : 0);
    size_t capacity = 0;
    for (cursor in = cursor_over(plan->outputs); in.rest.size > 0;) {
        held_rows held = {.stage = cursor_u32(&in)};
        uint64_t id = cursor_u64(&in);
        if (!cursor_check(&in, "the plan of a pass", why) ||
            (held.rows = find_or_make(self, state, held.stage, id, why)) == NULL ||
            !ARRAY_APPEND(shared->held, shared->held_count, capacity, held, why)) {
            return false;
        }
    }
    bool ok = true;
    if (shared->job->next != NULL && !shared->only_samples && shared->prescan == PRESCAN_NONE) {
        shared->rows_out = find_or_make(self, state, plan->stage, plan->output_id, why);
        ok = shared->rows_out != NULL;
    }
    stage_outputs_release(&self->outputs);
    for (size_t i = 0; ok && i < state->outputs.count; i++) {
        ok = share(&self->outputs, state->outputs.items[i], why);
    }
    return ok;
}
