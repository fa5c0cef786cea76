/* An assignment's life, from the master's order to the worker's answer. */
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

void assignment_submit(assignment *task, executor_queue lane, void (*run)(work_item *),
                       void (*done)(work_item *))
{
    task->work = (work_item){.run = run, .done = done};
    executor_submit(task->owner->context->threads, lane, &task->work);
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
    pass_leave(task->owner, task->pass);
    buffer_free(&task->kept);
    buffer_free(&task->answer);
    free(task);
}
