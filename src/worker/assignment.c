/* An assignment's life, from the master's request to the worker's answer. */
#include "worker/state.h"

#include <stdlib.h>

#include "base/array.h"

void worker_send(worker *self, const message *sent)
{
    member_send(&self->link, message_encode(sent));
}

static bool keep_request(assignment *task, const message *request, failure *why)
{
    buffer_reserve(&task->kept, message_room(request));
    buffer_put_string(&task->kept, request->text);
    buffer_put_bytes(&task->kept, request->body);
    buffer_put_bytes(&task->kept, request->extra);
    buffer_put_bytes(&task->kept, request->cached);
    cursor in = cursor_over(buffer_bytes(&task->kept));
    task->request = *request;
    task->request.text = cursor_string(&in);
    task->request.body = cursor_bytes(&in);
    task->request.extra = cursor_bytes(&in);
    task->request.cached = cursor_bytes(&in);
    return buffer_check(&task->kept, why);
}

void *assignment_new(worker *self, const message *request, size_t size)
{
    failure why;
    failure_clear(&why);
    assignment *task = array_new(1, size, &why);
    if (task == NULL) {
        member_report_fatal(&self->link, &why);
        return NULL;
    }
    task->owner = self;
    task->pass = self->pass;
    if (task->pass != NULL) {
        task->pass->users++;
    }
    task->next = self->assignments;
    self->assignments = task;
    if (!keep_request(task, request, &why)) {
        assignment_free(task);
        member_report_fatal(&self->link, &why);
        return NULL;
    }
    return task;
}

void assignment_submit(assignment *task, executor_queue queue, void (*run)(work_item *),
                       void (*done)(work_item *))
{
    task->work = (work_item){.run = run, .done = done};
    executor_submit(task->owner->context->threads, queue, &task->work);
}

message assignment_answer(const assignment *task, message_kind kind)
{
    return (message){.kind = kind,
                     .pass = task->pass->number,
                     .sequence = task->request.sequence,
                     .segment = task->request.segment,
                     .task = task->request.task,
                     .attempt = task->request.attempt,
                     .flags =
                         task->request.flags | (atomic_load(&task->cancelled) ? FLAG_DROPPED : 0),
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
    pass_release(task->owner, task->pass);
    buffer_free(&task->kept);
    buffer_free(&task->answer);
    free(task);
}
