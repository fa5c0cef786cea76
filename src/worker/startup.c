/* Getting ready for work: the staging directory, the scratch folder and this node's own inputs. */
#include "worker/state.h"

#include <stdio.h>
#include <unistd.h>

#include "job/machine.h"
#include "paths/paths.h"

static bool list_own_disk(const rank_context *context, note_sink notes, buffer *out, failure *why)
{
    input_list *files = paths_list_inputs(context->job, &context->config, notes, why);
    bool ok = files != NULL && input_list_encode(files, out, why);
    input_list_free(files);
    return ok;
}

typedef struct welcome {
    assignment task;
    task_metadata remarks;
} welcome;

static void get_ready(work_item *work)
{
    welcome *arrival = (welcome *)work;
    worker *self = arrival->task.owner;
    const rank_context *context = self->context;
    const settings *config = &context->config;
    note_sink notes = task_metadata_note_sink(&arrival->remarks);
    failure *why = &arrival->task.why;
    self->scratch = config->scratch != NULL ? config->scratch : machine_default_scratch();
    self->scratch = self->scratch != NULL ? self->scratch : self->staging_dir;
    if (access(self->staging_dir, W_OK | X_OK) != 0) {
        refuse_errno(why,
                     "the output must be on a file system that all nodes share, but %s cannot"
                     " write in %s",
                     comm_host_name(context->ranks), self->staging_dir);
    } else if ((config->scratch == NULL || machine_prepare_scratch(config->scratch, notes, why)) &&
               config->selection.node_local && comm_leads_node(context->ranks)) {
        list_own_disk(context, notes, &arrival->task.answer, why);
    }
}

static void answer_welcome(work_item *work)
{
    welcome *arrival = (welcome *)work;
    assignment *task = &arrival->task;
    worker *self = task->owner;
    buffer remarks = {0};
    if (task_metadata_encode(&arrival->remarks, &remarks, &task->why) &&
        !failure_is_set(&task->why)) {
        worker_send(self, &(message){.kind = MESSAGE_READY,
                                     .text = comm_host_name(self->context->ranks),
                                     .body = buffer_bytes(&task->answer),
                                     .extra = buffer_bytes(&remarks)});
    } else {
        worker_report_fatal(self, &task->why);
    }
    buffer_free(&remarks);
    task_metadata_clear(&arrival->remarks);
    assignment_free(task);
}

void worker_on_welcome(worker *self, const message *order)
{
    const settings *config = &self->context->config;
    failure why = {0};
    self->staging_dir = string_copy(order->text, &why);
    self->mover =
        shuffle_new(self->context->ranks, self->context->threads, config->memory.round, &why);
    if (self->staging_dir == NULL || self->mover == NULL) {
        worker_report_fatal(self, &why);
        return;
    }
    rank_status *supervisor = self->context->supervisor;
    snprintf(supervisor->staging_dir, sizeof supervisor->staging_dir, "%s", self->staging_dir);
    atomic_store(&supervisor->stage, RANK_SURVIVABLE);

    welcome *arrival = assignment_new(self, order, sizeof *arrival);
    if (arrival != NULL) {
        assignment_submit(&arrival->task, QUEUE_DISK, get_ready, answer_welcome);
    }
}
