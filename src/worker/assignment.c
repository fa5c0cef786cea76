/* The lives of assignments, and of the passes that they belong to. */
#include "worker/state.h"

#include <stdlib.h>

#include "base/array.h"

void worker_send(worker *self, const message *sent)
{
    /* Without memory the mailbox breaks, and each side takes the other for lost. */
    failure ignored;
    failure_clear(&ignored);
    if (self->stage != WORKER_ENDED) {
        message_send(self->context->mail, 0, sent, &self->wire, &ignored);
        self->last_spoke = self->context->awake;
    }
}

void worker_report_fatal(worker *self, const failure *why)
{
    self->can_work = false;
    worker_send(self,
                &(message){.kind = MESSAGE_FATAL, .status = why->status, .text = why->message});
}

static void dispose_of_pass(chore *work)
{
    pass_state *state = (pass_state *)work;
    mapper_free(state->mapping);
    reducer_free(state->reducing);
    store_free(state->output);
    buffer_free(&state->open_splits);
    buffer_free(&state->encoded_plan);
}

static void forget_pass(chore *work)
{
    free(work);
}

/* Closing a large scratch file takes too long for this thread. */
static void leave_pass(worker *self, pass_state *state)
{
    if (state != NULL && --state->users == 0) {
        state->disposal = (chore){.run = dispose_of_pass, .done = forget_pass};
        crew_submit(self->context->threads, LANE_COMPUTE, &state->disposal);
    }
}

static bool set_up_pass(worker *self, pass_state *state, mr_bytes encoded, failure *why)
{
    const rank_context *context = self->context;
    pass_plan plan;
    buffer_append(&state->encoded_plan, encoded.data, encoded.size);
    if (!buffer_check(&state->encoded_plan, why) ||
        !pass_plan_decode(buffer_bytes(&state->encoded_plan), &plan, why)) {
        return false;
    }
    state->shared = (pass){.job = context->job,
                           .chosen = &context->chosen,
                           .splits = plan.splits,
                           .partitions = plan.partitions,
                           .sample_blocks = plan.sample_blocks,
                           .boundaries = plan.boundaries};
    if (*plan.checkpoint_folder != '\0') {
        state->saving = (checkpoint_place){plan.checkpoint_folder, plan.generation, plan.plan_id};
    }
    state->output = store_new(plan.partitions, context->chosen.memory.store, self->scratch, why);
    state->mapping = state->output != NULL ? mapper_new(&state->shared, state->output, why) : NULL;
    state->reducing = state->mapping != NULL ? reducer_new(&state->shared, why) : NULL;
    return state->reducing != NULL;
}

void pass_begin(worker *self, const message *order)
{
    failure why = {0};
    self->pass = array_new(1, sizeof *self->pass, &why);
    if (self->pass != NULL) {
        *self->pass = (pass_state){.number = order->pass, .users = 1, .open_segment = SCHED_NONE};
    }
    if (self->pass == NULL || !set_up_pass(self, self->pass, order->body, &why)) {
        worker_report_fatal(self, &why);
    }
}

void pass_end(worker *self, bool keep_saving)
{
    worker_abandon_wave(self);
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (!task->is_saving || !keep_saving) {
            atomic_store(&task->cancelled, true);
        }
    }
    worker_release_inboxes(self);
    leave_pass(self, self->pass);
    self->pass = NULL;
}

static bool keep_order(assignment *task, const message *order, failure *why)
{
    buffer_put_string(&task->kept, order->text);
    buffer_put_bytes(&task->kept, order->body);
    buffer_put_bytes(&task->kept, order->extra);
    cursor in = cursor_over(buffer_bytes(&task->kept));
    task->order = *order;
    task->order.text = cursor_string(&in);
    task->order.body = cursor_bytes(&in);
    task->order.extra = cursor_bytes(&in);
    return buffer_check(&task->kept, why);
}

void *assignment_new(worker *self, const message *order, size_t size)
{
    failure why;
    failure_clear(&why);
    assignment *task = array_new(1, size, &why);
    if (task == NULL) {
        worker_report_fatal(self, &why);
        return NULL;
    }
    task->owner = self;
    task->pass = self->pass;
    if (task->pass != NULL) {
        task->pass->users++;
    }
    task->next = self->assignments;
    self->assignments = task;
    if (!keep_order(task, order, &why)) {
        assignment_free(task);
        worker_report_fatal(self, &why);
        return NULL;
    }
    return task;
}

void assignment_submit(assignment *task, crew_lane lane, void (*run)(chore *),
                       void (*done)(chore *))
{
    task->work = (chore){.run = run, .done = done};
    crew_submit(task->owner->context->threads, lane, &task->work);
}

message assignment_answer(const assignment *task, message_kind kind)
{
    return (message){.kind = kind,
                     .pass = task->pass->number,
                     .order = task->order.order,
                     .segment = task->order.segment,
                     .task = task->order.task,
                     .attempt = task->order.attempt,
                     .flags =
                         task->order.flags | (atomic_load(&task->cancelled) ? FLAG_DROPPED : 0),
                     .status = task->why.status,
                     .micros = (uint64_t)(task->seconds * 1e6),
                     .text = task->why.message,
                     .body = buffer_bytes(&task->answer)};
}

void assignment_free(assignment *task)
{
    assignment **link = &task->owner->assignments;
    while (*link != task) {
        link = &(*link)->next;
    }
    *link = task->next;
    leave_pass(task->owner, task->pass);
    buffer_free(&task->kept);
    buffer_free(&task->answer);
    free(task);
}
