/* Requests to help in making one file of the parts. They belong to no pass. */
#include "worker/state.h"

#include <signal.h>

#include "result/assemble/assembly.h"

typedef struct assembly_assignment {
    assignment task;
    interrupt stop;
} assembly_assignment;

static void run_request(work_item *work)
{
    assembly_assignment *self = (assembly_assignment *)work;
    assignment *task = &self->task;
    const rank_context *context = task->owner->context;
    const mr_job *last = job_stage(context->job, task->request.segment);
    assembly_task request = {.output = &context->config.output,
                             .schema = job_result_schema(last),
                             .arrays = last->result_arrays,
                             .staging_path = task->owner->staging_dir,
                             .scratch = task->owner->scratch,
                             .memory = context->config.memory.work,
                             .stop = &self->stop,
                             .step = task->request.pass,
                             .number = task->request.task,
                             .attempt = task->request.attempt};
    assembly_run_task(&request, &task->answer, &task->why);
}

static void answer_request(work_item *work)
{
    assignment *task = (assignment *)work;
    worker_send(task->owner, &(message){.kind = MESSAGE_ASSEMBLED,
                                        .pass = task->request.pass,
                                        .sequence = task->request.sequence,
                                        .task = task->request.task,
                                        .attempt = task->request.attempt,
                                        .status = task->why.status,
                                        .text = task->why.message,
                                        .body = buffer_bytes(&task->answer)});
    assignment_free(task);
}

void worker_on_assemble(worker *self, const message *request)
{
    assembly_assignment *fresh = assignment_new(self, request, sizeof *fresh);
    if (fresh != NULL) {
        assignment_submit(&fresh->task, QUEUE_COMPUTE, run_request, answer_request);
    }
}

void worker_stop_assembling(worker *self)
{
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->request.kind == MESSAGE_ASSEMBLE) {
            interrupt_record(&((assembly_assignment *)task)->stop, SIGTERM);
        }
    }
}
