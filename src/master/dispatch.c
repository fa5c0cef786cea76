/* Between the scheduler and the workers: answers become events, and actions become requests. */
#include "master/state.h"

#include <inttypes.h>

#include "base/array.h"
#include "report/humanize.h"
#include "task/pass.h"

#define TICK_SECONDS 0.01

enum {
    SPLIT_TEXT_SIZE = 1024,
    /* As with a global vector: too much to hold for each split, so segments take several. */
    LARGE_METADATA = 64 * 1024
};

static uint32_t number_at(const buffer *numbers, uint32_t index)
{
    uint32_t number;
    memcpy(&number, numbers->data + index * sizeof number, sizeof number);
    return number;
}

static void request_map(master *self, const action *next)
{
    message request = {.kind = MESSAGE_MAP,
                       .sequence = next->request,
                       .segment = next->segment,
                       .task = next->task,
                       .attempt = (uint32_t)self->log.attempt_count,
                       .flags = (next->seal ? FLAG_SEAL : 0) | (next->isolate ? FLAG_ISOLATE : 0)};
    attempt_entry entry = {
        .kind = ATTEMPT_SEAL, .rank = next->rank, .task = next->task, .backup = next->backup};
    buffer split = {0};
    buffer cached = {0};
    if (next->kind == ACTION_RESTORE) {
        entry.kind = ATTEMPT_RESTORE;
        request.kind = MESSAGE_RESTORE;
        request.text = self->pass.saved_paths.items[next->segment];
    } else if (self->farm.is_running) {
        entry.kind = ATTEMPT_MAP;
        request.kind = MESSAGE_FARM_TASK;
        request.text = self->farm.folder;
        request.body = farm_task_at(self, next->task);
    } else if (next->task != SCHED_NONE) {
        entry.kind = self->pass.is_sample ? ATTEMPT_SAMPLE : ATTEMPT_MAP;
        entry.bytes = self->stage.weights[next->task];
        if (self->pass.is_sample) {
            double share = (double)entry.bytes / (double)max_u64(self->stage.bytes, 1);
            request.bytes = sizing_sample_blocks(share, self->stage.shape.partitions);
        }
        request.body = prefetch_claimed(self->pass.prefetch, next->task);
        if (request.body.data == NULL) {
            stage_encode_split(self, next->task, &split);
            request.body = buffer_bytes(&split);
        }
        if (placement_pins_maps(self)) {
            placement_encode_caches(self, next->task, &cached);
            request.cached = buffer_bytes(&cached);
        }
    }
    event_log_enter(&self->log,
                    self->pass.is_sample && !self->farm.is_running ? PHASE_SAMPLE : PHASE_MAP);
    if (buffer_check(&split, &self->why) && buffer_check(&cached, &self->why) &&
        event_log_add_attempt(&self->log, entry, &self->why)) {
        master_send(self, next->rank, &request);
    }
    prefetch_release(self->pass.prefetch, next->task);
    buffer_free(&split);
    buffer_free(&cached);
}

static void accept_segment(master *self, uint32_t segment)
{
    if (self->prescan.kind != PRESCAN_NONE) {
        return;
    }
    if (segment < self->pass.saved_paths.count) {
        self->log.splits_resumed += number_at(&self->pass.saved_split_counts, segment);
    }
    if (task_results_accept_segment(self->results, segment, self->binding.is_on_trial,
                                    &self->why) &&
        self->log.skipped_records.count > self->config->skip_bad_records) {
        fail(&self->why, "there are more bad records than --skip-bad-records %" PRIu64 " allows",
             self->config->skip_bad_records);
    }
}

static void assign_partition(master *self, const action *next)
{
    const work_shape *shape = &self->stage.shape;
    message request = {.kind = MESSAGE_ASSIGN,
                       .task = next->task,
                       .attempt = next->attempt,
                       .flags = (next->isolate ? FLAG_ISOLATE : 0) |
                                (self->chain.storage == ROWS_IN_STAGING ? FLAG_TO_FILE : 0)};
    attempt_entry entry = {
        .kind = ATTEMPT_REDUCE, .rank = next->rank, .task = next->task, .backup = next->backup};
    uint32_t entry_number = (uint32_t)self->log.attempt_count;
    buffer_append(&self->pass.reduce_entries, &entry_number, sizeof entry_number);
    buffer_put_u64(&self->pass.wave, next->rank);
    buffer_put_u64(&self->pass.wave, next->task);
    buffer numbers = {0};
    buffer cached = {0};
    placement_encode_caches(self, next->task, &cached);
    request.cached = buffer_bytes(&cached);
    if (buffer_check(&cached, &self->why) && buffer_check(&self->pass.reduce_entries, &self->why) &&
        buffer_check(&self->pass.wave, &self->why) &&
        event_log_add_attempt(&self->log, entry, &self->why) &&
        task_results_map_counters(self->results, &self->chain.state.totals, &request.body,
                                  &self->why) &&
        (self->stage.job->arrangement != MR_INPUT_ORDER ||
         task_results_records_before(
             self->results,
             job_input_kind(self->stage.job) == INPUT_FILES ? self->inputs.splits : NULL,
             shape->splits, first_split_of(next->task, shape->splits, shape->partitions),
             first_split_of(next->task + 1, shape->splits, shape->partitions), &numbers,
             &self->why))) {
        request.extra = buffer_bytes(&numbers);
        master_send(self, next->rank, &request);
    }
    buffer_free(&numbers);
    buffer_free(&cached);
}

static void start_wave(master *self, uint32_t wave)
{
    event_log_enter(&self->log, PHASE_REDUCE);
    self->log.waves++;
    master_broadcast(self, &(message){.kind = MESSAGE_WAVE,
                                      .wave = wave,
                                      .sequence = self->log.waves,
                                      .body = buffer_bytes(&self->pass.wave)});
    buffer_clear(&self->pass.wave);
}

static void give_up(master *self, uint32_t task, const message *cause)
{
    if (binding_refute(self, cause->text)) {
        return;
    }
    int attempts =
        self->config->max_attempts > 0 ? self->config->max_attempts : SCHED_MOST_ATTEMPTS;
    phrase times = humanize_count((uint64_t)attempts, "time");
    if (cause->kind != MESSAGE_MAP_DONE) {
        fail(&self->why, "reduce task %" PRIu32 " failed %s: %s", task, times.text, cause->text);
        return;
    }
    char split[SPLIT_TEXT_SIZE];
    stage_describe_split(self, task, split, sizeof split);
    fail(&self->why, "map task %" PRIu32 " (%s) failed %s: %s", task, split, times.text,
         cause->text);
}

static void report_no_holder(master *self, uint32_t task)
{
    /* Rows can be made again, unless a sink may have seen some of them. */
    if (job_input_kind(self->stage.job) == INPUT_ROWS && !self->stage.job->delivers) {
        self->pass.rows_are_lost = true;
        return;
    }
    char split[SPLIT_TEXT_SIZE];
    stage_describe_split(self, task, split, sizeof split);
    fail(&self->why, "every rank that can read %s is lost", split);
}

static void perform(master *self, const action *next, const message *cause)
{
    switch (next->kind) {
    case ACTION_MAP:
    case ACTION_RESTORE:
        request_map(self, next);
        break;
    case ACTION_ACCEPT:
        farm_count_answer(self, cause);
        accept_segment(self, next->segment);
        break;
    case ACTION_DROP:
        task_results_drop_segment(self->results, next->segment);
        master_send(self, next->rank, &(message){.kind = MESSAGE_DROP, .segment = next->segment});
        break;
    case ACTION_ASSIGN:
        binding_confirm(self);
        assign_partition(self, next);
        break;
    case ACTION_WAVE:
        start_wave(self, next->wave);
        break;
    case ACTION_COMMIT:
        task_results_take_part(self->results, next->task, next->rank, cause->text, cause->body,
                               &self->why);
        break;
    case ACTION_CANCEL:
        master_send(self, next->rank, &(message){.kind = MESSAGE_CANCEL, .attempt = next->attempt});
        break;
    case ACTION_FINISH:
        binding_confirm(self);
        self->pass.is_complete = true;
        break;
    case ACTION_STOPPED:
        self->pass.has_stopped = true;
        break;
    case ACTION_GIVE_UP:
        give_up(self, next->task, cause);
        break;
    case ACTION_NO_HOLDER:
        report_no_holder(self, next->task);
        break;
    }
}

void dispatch_event(master *self, event happened, const message *cause)
{
    static const message no_cause = {.text = ""};
    /* A job that is ending starts nothing new, but follows its last wave to the end. */
    if (!self->pass.is_stopping &&
        (failure_is_set(&self->why) || self->pass.rows_are_lost || self->binding.is_refuted ||
         self->farm.is_draining || (signals_want_stop(self) && chain_is_at_start(&self->chain)))) {
        self->pass.is_stopping = true;
        dispatch_event(self, (event){.kind = EVENT_STOP}, NULL);
    }
    happened.now = master_now(self);
    scheduler_step(self->pass.sched, &happened, &self->why);
    for (action next; scheduler_next_action(self->pass.sched, &next);) {
        perform(self, &next, cause != NULL ? cause : &no_cause);
    }
}

bool dispatch_tick(master *self)
{
    bool is_due = self->pass.is_running && master_now(self) - self->pass.last_tick >= TICK_SECONDS;
    if (is_due) {
        self->pass.last_tick = master_now(self);
        dispatch_event(self, (event){.kind = EVENT_TICK}, NULL);
    }
    return is_due;
}

static attempt_end ending_of(const message *answer)
{
    if ((answer->flags & FLAG_DROPPED) != 0) {
        return END_DROPPED;
    }
    return answer->status == MR_OK ? END_SUCCEEDED : END_FAILED;
}

static event_kind take_map_answer(master *self, const message *answer)
{
    attempt_end ending = ending_of(answer);
    if (ending == END_FAILED && answer->status == MR_REFUSED &&
        self->log.attempts[answer->attempt].kind != ATTEMPT_RESTORE &&
        binding_refute(self, answer->text)) {
        ending = END_DROPPED;
    }
    event_log_end_attempt(&self->log, answer->attempt, ending, (double)answer->micros * 1e-6);
    event_log_explain_failure(&self->log, answer->attempt, answer->text);
    event_log_add_spill(&self->log, answer->attempt, answer->bytes);
    if (ending == END_FAILED && self->log.attempts[answer->attempt].kind == ATTEMPT_RESTORE) {
        say("warning: %s; that work runs again", answer->text);
    } else if (ending == END_FAILED &&
               (answer->status == MR_REFUSED || self->stage.job->delivers)) {
        failure_set(&self->why, (mr_status)answer->status, 0, "%s", answer->text);
    }
    if (answer->body.size > LARGE_METADATA && !self->pass.is_sample) {
        scheduler_set_segment_seconds(self->pass.sched, self->config->checkpoint_interval);
    }
    self->farm.is_draining |= (answer->flags & FLAG_ENDS_FARM) != 0 && ending == END_SUCCEEDED;
    bool held = ending == END_SUCCEEDED &&
                (self->prescan.kind != PRESCAN_NONE
                     ? prescan_take_answer(self, answer->task, answer->body)
                     : (answer->flags & FLAG_SEAL) == 0 ||
                           task_results_hold_segment(self->results, answer->segment, answer->body,
                                                     &self->why));
    return held ? EVENT_MAPPED : EVENT_MAP_FAILED;
}

static event_kind take_reduce_answer(master *self, const message *answer)
{
    if (answer->attempt == SCHED_NONE) {
        return EVENT_WAVE_ENDED;
    }
    uint32_t entry = number_at(&self->pass.reduce_entries, answer->attempt);
    if (answer->kind == MESSAGE_WAVE_ENDED) {
        self->log.attempts[entry].bytes = answer->bytes;
        event_log_add_shuffle(&self->log, answer->bytes);
        return EVENT_WAVE_ENDED;
    }
    attempt_end ending = ending_of(answer);
    event_log_end_attempt(&self->log, entry, ending, (double)answer->micros * 1e-6);
    event_log_explain_failure(&self->log, entry, answer->text);
    if (answer->kind == MESSAGE_REDUCED) {
        return EVENT_REDUCED;
    }
    if (ending != END_FAILED) {
        return ending == END_SUCCEEDED ? EVENT_PART_SAVED : EVENT_REDUCE_DROPPED;
    }
    if (answer->status == MR_REFUSED) {
        refuse(&self->why, "%s", answer->text);
    }
    return EVENT_REDUCE_FAILED;
}

void dispatch_answer(master *self, uint32_t rank, const message *answer)
{
    if (!self->pass.is_running || (self->pass.is_complete && answer->kind != MESSAGE_WAVE_ENDED)) {
        return;
    }
    event happened = {.kind = answer->kind == MESSAGE_MAP_DONE ? take_map_answer(self, answer)
                                                               : take_reduce_answer(self, answer),
                      .rank = rank,
                      .request = answer->sequence,
                      .wave = answer->wave,
                      .attempt = answer->attempt,
                      .bytes = answer->bytes};
    dispatch_event(self, happened, answer);
}
