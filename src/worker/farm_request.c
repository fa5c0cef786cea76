/* A request to run one task of a farm. */
#include "worker/state.h"

#include "base/clock.h"
#include "task/farm_task.h"

typedef struct farm_assignment {
    assignment task;
    farm_call call;
} farm_assignment;

static void run_task(work_item *work)
{
    farm_assignment *farm = (farm_assignment *)work;
    assignment *task = &farm->task;
    double start = clock_now();
    task_metadata metadata = {0};
    mr_task handle = task_in_pass(&task->pass->shared, task->request.task, &task->cancelled,
                                  &metadata, &task->why);
    farm_task_begin(&handle, &farm->call, task->owner->scratch);
    mr_bytes body = task->request.body;
    size_t label = strlen(body.data) + 1;
    /* A lost rank may have finished this task, or still run it. The next plan will know. */
    if ((task->request.flags & FLAG_ISOLATE) == 0 && task_check(&handle)) {
        handle.job->farm.run(&handle, mr_bytes_of(body.data + label, body.size - label));
        task_check(&handle);
    }
    task_metadata_encode(&metadata, &task->answer, &task->why);
    task_metadata_clear(&metadata);
    task->seconds = clock_now() - start;
}

static void answer_task(work_item *work)
{
    farm_assignment *farm = (farm_assignment *)work;
    message answer = assignment_answer(&farm->task, MESSAGE_MAP_DONE);
    if (answer.status == MR_OK && failure_is_set(&farm->call.outcome)) {
        answer.text = farm->call.outcome.message;
        answer.flags |= FLAG_FARM_FAILED | (farm->call.ends_job ? FLAG_ENDS_FARM : 0);
    }
    member_forward_signal(&farm->task.owner->link); /* first, or the master would start another */
    worker_send(farm->task.owner, &answer);
    assignment_free(&farm->task);
}

void worker_on_farm_task(worker *self, const message *request)
{
    farm_assignment *fresh = assignment_new(self, request, sizeof *fresh);
    if (fresh != NULL) {
        fresh->call.folder = fresh->task.request.text;
        fresh->call.pending_signal = &self->link.supervisor->signal;
        fresh->call.signals = &self->link.signals;
        fresh->call.signals_before = atomic_load(&self->link.signals);
        assignment_submit(&fresh->task, QUEUE_COMPUTE, run_task, answer_task);
    }
}
