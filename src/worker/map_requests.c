/* Requests to map, to seal and to restore. */
#include "worker/state.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/clock.h"
#include "checkpoint/saved_segment.h"
#include "task/isolated_map.h"
#include "task/row_split.h"

typedef struct map_assignment {
    assignment task;
    uint32_t segment; /* the store's number for it */
    uint64_t spilled;
    uint64_t segment_bytes;
    segment_listing listing; /* with splits in it, the sealed segment is to be saved */
} map_assignment;

static bool map_here(map_assignment *map, const map_request *input)
{
    assignment *task = &map->task;
    char *activity = task->owner->context->supervisor->activity;
    char split[ACTIVITY_SIZE - 32];
    pass_describe_split(task->pass->shared.job, input->split, input->encoded_split, split,
                        sizeof split);
    snprintf(activity, ACTIVITY_SIZE, "map task %" PRIu32 " (%s)", input->split, split);
    bool ok = mapper_map(task->pass->mapping, input, &task->why);
    activity[0] = '\0';
    return ok;
}

static bool map_and_seal(map_assignment *map)
{
    assignment *task = &map->task;
    pass_state *state = task->pass;
    map_request input = {.segment = map->segment,
                         .split = task->request.task,
                         .encoded_split = task->request.body,
                         .cancelled = &task->cancelled,
                         .sample_blocks = (uint32_t)task->request.bytes,
                         .cached = task->request.cached};
    if (state->open_segment != map->segment) {
        state->open_segment = map->segment;
        buffer_clear(&state->open_splits);
        state->opened_at = clock_now();
        state->bytes_before_open = map_output_bytes(state->output);
        autosave_open_segment(state);
    }
    if (input.split != SCHED_NONE) {
        buffer_append(&state->open_splits, &input.split, sizeof input.split);
        reducer_release_memory(state->reducing);
    }
    if ((task->request.flags & FLAG_ISOLATE) != 0) {
        return isolated_map(state->mapping, &state->shared, state->output, &input, &task->answer,
                            &task->why);
    }
    return (input.split == SCHED_NONE || map_here(map, &input)) &&
           ((task->request.flags & FLAG_SEAL) == 0 ||
            mapper_seal(state->mapping, &task->answer, &task->why));
}

static bool is_worth_saving(map_assignment *map)
{
    const pass_state *state = map->task.pass;
    uint64_t bytes = map_output_bytes(state->output); /* less, if dropped pages have gone */
    map->segment_bytes = bytes - min_u64(bytes, state->bytes_before_open);
    double budget = state->shared.config->checkpoint_budget * (clock_now() - state->opened_at);
    return saving_cost_is_within(&state->cost_of_saving, map->segment_bytes, budget) &&
           (state->saves_tasks || autosave_take_segment(&map->task, map->segment_bytes));
}

/* The disk thread copies the segment's spills. */
static bool list_for_saving(map_assignment *map)
{
    assignment *task = &map->task;
    pass_state *state = task->pass;
    segment_listing *listing = &map->listing;
    listing->splits = state->open_splits;
    state->open_splits = (buffer){0};
    buffer_append(&listing->task_metadata, task->answer.data, task->answer.size);
    return buffer_check(&listing->splits, &task->why) &&
           buffer_check(&listing->task_metadata, &task->why) &&
           map_output_spill(state->output, &task->why) &&
           map_output_list_spills(state->output, map->segment, &listing->spills, &task->why);
}

static bool map_or_restore(map_assignment *map)
{
    assignment *task = &map->task;
    pass_state *state = task->pass;
    if (map_output_segment_is_dropped(state->output, map->segment)) {
        atomic_store(&task->cancelled, true);
    }
    if (atomic_load(&task->cancelled)) {
        return fail(&task->why, "the attempt is no longer needed");
    }
    if (task->request.kind == MESSAGE_RESTORE) {
        return segment_restore(task->request.text, state->saving.plan_id, state->output,
                               map->segment, &task->answer, &task->why);
    }
    return map_and_seal(map) && ((task->request.flags & FLAG_SEAL) == 0 || !is_worth_saving(map) ||
                                 list_for_saving(map));
}

static void run_request(work_item *work)
{
    map_assignment *map = (map_assignment *)work;
    assignment *task = &map->task;
    pass_state *state = task->pass;
    double start = clock_now();
    uint64_t spilled = map_output_spilled_bytes(state->output);
    if (!map_or_restore(map)) {
        map_output_drop_segment(state->output, task->request.segment);
        mapper_release_memory(state->mapping);
        buffer_clear(&task->answer);
        /* A sample may lack a split. The pass that maps it for real will report the cause. */
        if (state->shared.only_samples) {
            failure_clear(&task->why);
            task_metadata_encode(&(task_metadata){0}, &task->answer, &task->why);
        }
    }
    map->spilled = map_output_spilled_bytes(state->output) - spilled;
    task->seconds = clock_now() - start;
}

static void run_prescan(work_item *work)
{
    assignment *task = (assignment *)work;
    split_request request = {.split = task->request.body, .cancelled = &task->cancelled};
    double start = clock_now();
    if (task->request.task != SCHED_NONE) {
        split_reader_prescan(task->pass->prescan_reader, request, task->pass->shared.prescan,
                             &task->answer, &task->why);
    }
    task->seconds = clock_now() - start;
}

static void save_segment(work_item *work)
{
    map_assignment *map = (map_assignment *)work;
    assignment *task = &map->task;
    pass_state *state = task->pass;
    bool is_asked = state->saves_tasks;
    if (!is_asked && !autosave_may_go_on(state)) {
        return;
    }
    double start = clock_now();
    bool ok = segment_save(is_asked ? &state->saving : &state->autosave.place,
                           task->request.segment, &map->listing, map_output_scratch(state->output),
                           &task->cancelled, &task->why);
    if (ok || !is_asked) {
        failure_clear(&task->why);
    }
    autosave_record(state, start, ok);
    if (!atomic_load(&task->cancelled)) {
        saving_cost_record(&state->cost_of_saving, map->segment_bytes, clock_now() - start);
    }
}

static void end_request(work_item *work)
{
    map_assignment *map = (map_assignment *)work;
    if (map->task.is_saving && failure_is_set(&map->task.why)) {
        member_report_fatal(&map->task.owner->link, &map->task.why);
    }
    segment_listing_free(&map->listing);
    assignment_free(&map->task);
}

static void answer_request(work_item *work)
{
    map_assignment *map = (map_assignment *)work;
    assignment *task = &map->task;
    message answer = assignment_answer(task, MESSAGE_MAP_DONE);
    answer.bytes = map->spilled;
    worker_send(task->owner, &answer);
    task->is_saving = map->listing.splits.size > 0 && !failure_is_set(&task->why);
    if (task->is_saving) {
        assignment_submit(task, QUEUE_DISK, save_segment, end_request);
    } else {
        end_request(work);
    }
}

void worker_on_map(worker *self, const message *request)
{
    worker_release_receive_buffers(self);
    map_assignment *fresh = assignment_new(self, request, sizeof *fresh);
    if (fresh == NULL) {
        return;
    }
    if (map_output_name_segment(self->pass->output, request->segment, &fresh->segment,
                                &fresh->task.why)) {
        assignment_submit(&fresh->task, QUEUE_COMPUTE,
                          self->pass->prescan_reader != NULL ? run_prescan : run_request,
                          answer_request);
    } else {
        member_report_fatal(&self->link, &fresh->task.why);
        assignment_free(&fresh->task);
    }
}

void worker_on_drop(worker *self, const message *request)
{
    map_output_drop_segment(self->pass->output, request->segment);
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->pass == self->pass && task->request.kind != MESSAGE_ASSIGN &&
            task->request.segment == request->segment) {
            atomic_store(&task->cancelled, true);
        }
    }
}
