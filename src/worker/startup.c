/* Getting ready for work: the staging directory, the scratch folder and this node's own inputs. */
#include "worker/state.h"

#include <unistd.h>

#include "job/machine.h"
#include "paths/paths.h"

static bool list_own_disk(const rank_context *context, note_sink notes, buffer *out, failure *why)
{
    input_list *files = paths_list_inputs(&context->config, notes, why);
    bool ok = files != NULL && input_list_encode(files, out, why);
    input_list_free(files);
    return ok;
}

typedef struct startup {
    assignment task;
    task_metadata metadata;
} startup;

static void get_ready(work_item *work)
{
    startup *start = (startup *)work;
    worker *self = start->task.owner;
    const rank_context *context = self->context;
    const settings *config = &context->config;
    note_sink notes = task_metadata_note_sink(&start->metadata);
    failure *why = &start->task.why;
    self->scratch = config->scratch != NULL ? config->scratch : machine_default_scratch();
    self->scratch = self->scratch != NULL ? self->scratch : self->staging_dir;
    if (access(self->staging_dir, W_OK | X_OK) != 0) {
        refuse_errno(why,
                     "the output must be on a file system that all nodes share, but %s cannot"
                     " write in %s",
                     comm_host_name(context->ranks), self->staging_dir);
    } else if ((config->scratch == NULL || machine_prepare_scratch(config->scratch, notes, why)) &&
               config->selection.node_local && comm_leads_node(context->ranks)) {
        list_own_disk(context, notes, &start->task.answer, why);
    }
}

static void report_ready(work_item *work)
{
    startup *start = (startup *)work;
    assignment *task = &start->task;
    worker *self = task->owner;
    buffer metadata = {0};
    if (task_metadata_encode(&start->metadata, &metadata, &task->why) &&
        !failure_is_set(&task->why)) {
        worker_send(self, &(message){.kind = MESSAGE_READY,
                                     .text = comm_host_name(self->context->ranks),
                                     .body = buffer_bytes(&task->answer),
                                     .extra = buffer_bytes(&metadata)});
    } else {
        member_report_fatal(&self->link, &task->why);
    }
    buffer_free(&metadata);
    task_metadata_clear(&start->metadata);
    assignment_free(task);
}

void worker_on_start(worker *self, const char *staging_dir)
{
    const settings *config = &self->context->config;
    failure why = {0};
    self->staging_dir = string_copy(staging_dir, &why);
    self->shuffler =
        shuffle_new(self->context->ranks, self->context->threads, config->memory.total, &why);
    if (self->staging_dir == NULL || self->shuffler == NULL) {
        member_report_fatal(&self->link, &why);
        return;
    }
    member_join(&self->link, staging_dir);
    startup *start = assignment_new(self, &(message){.text = ""}, sizeof *start);
    if (start != NULL) {
        assignment_submit(&start->task, QUEUE_DISK, get_ready, report_ready);
    }
}
