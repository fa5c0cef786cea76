/* Binding changes the job, so it waits until no attempt is left, and runs on the compute thread
 * after the disposal of the last pass. */
#include "worker/state.h"

typedef struct bind_assignment {
    assignment task;
    uint64_t digest;
} bind_assignment;

static void run_bind(work_item *work)
{
    bind_assignment *bind = (bind_assignment *)work;
    assignment *task = &bind->task;
    const rank_context *context = task->owner->context;
    mr_job *job = context->job->root;
    job->tables.finds_lines = comm_rank(context->ranks) == 0;
    job_bind(job, task->request.body, &bind->digest, &task->why);
}

static void answer_bind(work_item *work)
{
    bind_assignment *bind = (bind_assignment *)work;
    assignment *task = &bind->task;
    bool is_final = task->owner->context->job->tables.refusal_is_final;
    worker_send(task->owner, &(message){.kind = MESSAGE_BOUND,
                                        .status = task->why.status,
                                        .text = task->why.message,
                                        .flags = is_final ? FLAG_FINAL : 0,
                                        .bytes = bind->digest});
    assignment_free(task);
}

void worker_advance_bind(worker *self)
{
    assignment *task = self->waiting_bind;
    if (task != NULL && self->assignments == task && task->next == NULL) {
        self->waiting_bind = NULL;
        assignment_submit(task, QUEUE_COMPUTE, run_bind, answer_bind);
    }
}

void worker_on_bind(worker *self, const message *request)
{
    self->waiting_bind = assignment_new(self, request, sizeof(bind_assignment));
}
