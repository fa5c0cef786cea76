#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"

static bool count_answer(master *self, uint32_t split, mr_bytes answer)
{
    const split_plan *plan = self->inputs.splits;
    if (self->prescan.kind == PRESCAN_FRAMES) {
        return indexer_take(self->inputs.indexing, plan, split, answer, &self->why);
    }
    if (self->prescan.kind == PRESCAN_TYPES) {
        cursor in = cursor_over(answer);
        return table_evidence_merge(
            input_list_evidence(self->inputs.files, split_plan_table(plan, split)), &in,
            &self->why);
    }
    uint8_t *states = (uint8_t *)self->binding.parser_states.data;
    if (split + 1 < self->stage.shape.splits && split_plan_continues_file(plan, split + 1)) {
        states[split + 1] = ((const table_summary *)answer.data)->after[states[split]];
    }
    return true;
}

bool prescan_take_answer(master *self, uint32_t split, mr_bytes answer)
{
    current_prescan *prescan = &self->prescan;
    if (split >= self->stage.shape.splits || split < prescan->next ||
        prescan->answers[split].size > 0) {
        return true;
    }
    buffer_append(&prescan->answers[split], answer.data, answer.size);
    bool ok = buffer_check(&prescan->answers[split], &self->why);
    for (;
         ok && prescan->next < self->stage.shape.splits && prescan->answers[prescan->next].size > 0;
         prescan->next++) {
        ok = count_answer(self, prescan->next, buffer_bytes(&prescan->answers[prescan->next]));
        buffer_free(&prescan->answers[prescan->next]);
    }
    return ok;
}

static bool run_pass_of(master *self, prescan_kind kind)
{
    uint32_t splits = self->stage.shape.splits;
    self->prescan = (current_prescan){kind, array_new(splits, sizeof(buffer), &self->why), 0};
    event_log_start_over(&self->log);
    bool ok = self->prescan.answers != NULL && passes_run_prescan(self);
    for (uint32_t split = 0; self->prescan.answers != NULL && split < splits; split++) {
        buffer_free(&self->prescan.answers[split]);
    }
    free(self->prescan.answers);
    self->prescan = (current_prescan){0};
    return ok;
}

bool prescan_frames(master *self)
{
    if (split_plan_count(self->inputs.splits) == 0) {
        return true;
    }
    uint32_t saved_splits = self->stage.shape.splits;
    bool ok = stage_begin(self, self->context->job) && run_pass_of(self, PRESCAN_FRAMES);
    self->stage.shape.splits = saved_splits;
    passes_forget(&self->pass);
    event_log_start_over(&self->log);
    return ok;
}

bool prescan_run(master *self)
{
    split_plan *plan = self->inputs.splits;
    buffer *states = &self->binding.parser_states;
    bool has_cut_files = false;
    for (uint32_t split = 0; split < self->stage.shape.splits; split++) {
        buffer_append(states, &(uint8_t){TABLE_STATE_UNKNOWN}, 1);
        has_cut_files |= split_plan_continues_file(plan, split);
    }
    if (!buffer_check(states, &self->why) ||
        (has_cut_files && !run_pass_of(self, PRESCAN_STATES))) {
        return false;
    }
    split_plan_set_parser_states(plan, (uint8_t *)states->data);
    /* A sample may have started amiss, or be of a file that turns out to be skipped. */
    for (size_t table = 0; table < self->config->format.tables->count; table++) {
        table_evidence *evidence = input_list_evidence(self->inputs.files, table);
        (self->config->format.skip_bad_files ? table_evidence_free
                                             : table_evidence_forget_values)(evidence);
    }
    return run_pass_of(self, PRESCAN_TYPES);
}
