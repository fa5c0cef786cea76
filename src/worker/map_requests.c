/* Orders to map, to seal and to restore. */
#include "worker/state.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "checkpoint/saved_segment.h"
#include "task/isolated_map.h"
#include "task/row_split.h"

typedef struct map_assignment {
    assignment task;
    uint32_t segment; /* the store's number for it */
    uint64_t spilled;
    segment_listing listing; /* with splits in it, the sealed segment is to be saved */
} map_assignment;

static bool map_here(map_assignment *order, const map_request *request)
{
    assignment *task = &order->task;
    char *activity = task->owner->context->supervisor->activity;
    char split[ACTIVITY_SIZE - 32];
    pass_describe_split(task->pass->shared.job, request->split, request->encoded_split, split,
                        sizeof split);
    snprintf(activity, ACTIVITY_SIZE, "map task %" PRIu32 " (%s)", request->split, split);
    bool ok = mapper_map(task->pass->mapping, request, &task->why);
    activity[0] = '\0';
    return ok;
}

static bool map_and_seal(map_assignment *order)
{
    assignment *task = &order->task;
    pass_state *state = task->pass;
    map_request request = {
        order->segment, task->order.task,           task->order.body, &task->cancelled,
        NULL,           (uint32_t)task->order.bytes};
    if (state->open_segment != order->segment) {
        state->open_segment = order->segment;
        buffer_clear(&state->open_splits);
    }
    if (request.split != SCHED_NONE) {
        buffer_append(&state->open_splits, &request.split, sizeof request.split);
        reducer_release_memory(state->reducing);
    }
    if ((task->order.flags & FLAG_ISOLATE) != 0) {
        return isolated_map(state->mapping, &state->shared, state->output, &request, &task->answer,
                            &task->why);
    }
    return (request.split == SCHED_NONE || map_here(order, &request)) &&
           ((task->order.flags & FLAG_SEAL) == 0 ||
            mapper_seal(state->mapping, &task->answer, &task->why));
}

/* Spilling at every seal keeps each segment in spills of its own, which the disk thread copies. */
static bool list_for_saving(map_assignment *order)
{
    assignment *task = &order->task;
    pass_state *state = task->pass;
    segment_listing *listing = &order->listing;
    listing->splits = state->open_splits;
    state->open_splits = (buffer){0};
    buffer_append(&listing->task_metadata, task->answer.data, task->answer.size);
    return buffer_check(&listing->splits, &task->why) &&
           buffer_check(&listing->task_metadata, &task->why) &&
           map_output_spill(state->output, &task->why) &&
           map_output_list_spills(state->output, order->segment, &listing->spills, &task->why);
}

static bool obey(map_assignment *order)
{
    assignment *task = &order->task;
    pass_state *state = task->pass;
    if (map_output_segment_is_dropped(state->output, order->segment)) {
        atomic_store(&task->cancelled, true);
    }
    if (atomic_load(&task->cancelled)) {
        return fail(&task->why, "the attempt is no longer needed");
    }
    if (task->order.kind == MESSAGE_RESTORE) {
        return segment_restore(task->order.text, state->saving.plan_id, state->output,
                               order->segment, &task->answer, &task->why);
    }
    return map_and_seal(order) &&
           ((task->order.flags & FLAG_SEAL) == 0 || !state->saves_tasks || list_for_saving(order));
}

static void run_order(work_item *work)
{
    map_assignment *order = (map_assignment *)work;
    assignment *task = &order->task;
    pass_state *state = task->pass;
    double start = clock_now();
    uint64_t spilled = map_output_spilled_bytes(state->output);
    if (!obey(order)) {
        map_output_drop_segment(state->output, task->order.segment);
        mapper_release_memory(state->mapping);
        buffer_clear(&task->answer);
        /* A sample may lack a split. The pass that maps it for real will report the cause. */
        if (state->shared.only_samples) {
            failure_clear(&task->why);
            task_metadata_encode(&(task_metadata){0}, &task->answer, &task->why);
        }
    }
    order->spilled = map_output_spilled_bytes(state->output) - spilled;
    task->seconds = clock_now() - start;
}

static void save_segment(work_item *work)
{
    map_assignment *order = (map_assignment *)work;
    assignment *task = &order->task;
    if (segment_save(&task->pass->saving, task->order.segment, &order->listing,
                     map_output_scratch(task->pass->output), &task->cancelled, &task->why)) {
        failure_clear(&task->why);
    }
}

static void end_order(work_item *work)
{
    map_assignment *order = (map_assignment *)work;
    if (order->task.is_saving && failure_is_set(&order->task.why)) {
        worker_report_fatal(order->task.owner, &order->task.why);
    }
    segment_listing_free(&order->listing);
    assignment_free(&order->task);
}

static void answer_order(work_item *work)
{
    map_assignment *order = (map_assignment *)work;
    assignment *task = &order->task;
    message answer = assignment_answer(task, MESSAGE_MAP_DONE);
    answer.bytes = order->spilled;
    worker_send(task->owner, &answer);
    task->is_saving = order->listing.splits.size > 0 && !failure_is_set(&task->why);
    if (task->is_saving) {
        assignment_submit(task, QUEUE_DISK, save_segment, end_order);
    } else {
        end_order(work);
    }
}

void worker_on_map(worker *self, const message *order)
{
    worker_release_receive_buffers(self);
    map_assignment *fresh = assignment_new(self, order, sizeof *fresh);
    if (fresh == NULL) {
        return;
    }
    if (map_output_name_segment(self->pass->output, order->segment, &fresh->segment,
                                &fresh->task.why)) {
        assignment_submit(&fresh->task, QUEUE_COMPUTE, run_order, answer_order);
    } else {
        worker_report_fatal(self, &fresh->task.why);
        assignment_free(&fresh->task);
    }
}

void worker_on_drop(worker *self, const message *order)
{
    map_output_drop_segment(self->pass->output, order->segment);
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->pass == self->pass && task->order.kind != MESSAGE_FEED &&
            task->order.segment == order->segment) {
            atomic_store(&task->cancelled, true);
        }
    }
}
