/* Telling a pass which segments and parts the checkpoint holds. */
#include "master/state.h"

#include "result/read/part_reader.h"
#include "task/reducer.h"

static bool resume_segment(void *context, const char *path, const uint32_t *splits, size_t count,
                           failure *why)
{
    master *self = context;
    if (!scheduler_add_saved_segment(self->pass.sched, splits, count)) {
        return true;
    }
    uint32_t size = (uint32_t)count;
    buffer_append(&self->pass.saved_split_counts, &size, sizeof size);
    return buffer_check(&self->pass.saved_split_counts, why) &&
           string_list_add(&self->pass.saved_paths, path, why);
}

static bool resume_part(void *context, const char *path, uint32_t partition, mr_bytes report,
                        failure *why)
{
    master *self = context;
    if (partition >= self->stage.shape.partitions ||
        task_results_has_part(self->results, partition)) {
        return true;
    }
    failure damage = {0};
    reduce_report decoded;
    if (!reduce_report_decode(report, &decoded, &damage) ||
        !(self->stage.job->next != NULL
              ? stage_output_verify_file(path, &decoded.part, &damage)
              : part_verify(path, &self->config->output, &decoded.part, &damage))) {
        say("warning: %s; that work runs again", damage.message);
        return true;
    }
    self->log.partitions_resumed++;
    scheduler_add_saved_partition(self->pass.sched, partition);
    return task_results_take_part(self->results, partition, 0, path, report, why);
}

bool resume_saved_work(void *context, failure *why)
{
    master *self = context;
    saved_work_visitor visitor = {resume_segment, resume_part, self};
    return self->stage.shape_is_saved
               ? checkpoint_visit(master_checkpoint(self), &visitor, why)
               : checkpoint_save_plan(self->dirs.checkpoint, &self->stage.shape, why);
}
