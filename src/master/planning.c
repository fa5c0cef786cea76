/* The steps before the first task. They read the file system, so they run in the background. */
#include "master/state.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "job/machine.h"
#include "master/sizing.h"
#include "paths/paths.h"
#include "result/read/part_reader.h"
#include "task/reducer.h"

/* Printed rows pass through part files too, which every node must be able to write. */
static const char *place_for_printed_parts(const master *self)
{
    const char *folder =
        self->config->scratch != NULL ? self->config->scratch : machine_default_scratch();
    bool usable = folder != NULL && access(folder, W_OK | X_OK) == 0;
    return usable && comm_node_count(self->context->ranks) == 1 ? folder : ".";
}

bool plan_open_places(master *self, failure *why)
{
    const settings *config = self->config;
    const mr_job *last = self->context->job;
    while (last->next != NULL) {
        last = last->next;
    }
    result_schema schema = job_result_schema(last);
    run_paths paths = paths_of_job(self->context->job, config);
    if (!output_check_schema(&config->output, &schema, why) || !paths_check(&paths, why)) {
        return false;
    }
    self->space = staging_dir_open(&config->output, place_for_printed_parts(self), why);
    if (self->space == NULL || !monitor_open_files(self->watcher, why)) {
        return false;
    }
    self->lost_folder = string_format(why, "%s/" LOST_FOLDER, staging_dir_path(self->space));
    char *parts = string_format(why, "%s/" PARTS_FOLDER, staging_dir_path(self->space));
    bool ok = self->lost_folder != NULL && parts != NULL && folder_make(self->lost_folder, why) &&
              folder_make(parts, why);
    free(parts);
    if (ok && config->checkpoint != NULL) {
        self->saved = checkpoint_open(config->checkpoint, why);
        ok = self->saved != NULL;
    }
    return ok;
}

static input_list *join_node_lists(const master *self, failure *why)
{
    const comm *ranks = self->context->ranks;
    uint32_t nodes = comm_node_count(ranks);
    mr_bytes *lists = array_new(nodes, sizeof *lists, why);
    const char **names = array_new(nodes, sizeof *names, why);
    bool ok = lists != NULL && names != NULL;
    for (uint32_t rank = 0, node = 0; ok && rank < self->size; rank++) {
        if (comm_node_of(ranks, rank) == node) {
            ok = self->members[rank].ready ||
                 fail(why, "rank %u was lost before it had listed its node's files", rank);
            lists[node] = buffer_bytes(&self->members[rank].own_files);
            names[node++] = self->log.ranks[rank].host;
        }
    }
    input_list *files = ok ? input_list_join(lists, names, nodes, why) : NULL;
    free(lists);
    free(names);
    return files;
}

static bool cut_splits(master *self, failure *why)
{
    if (!self->shape_is_saved) {
        self->shape.split_size = sizing_split_size(
            self->context->job, self->config, input_list_expected_bytes(self->files), self->size);
    }
    self->plan = split_plan_make(self->files, &self->config->format, self->shape.split_size,
                                 task_results_note_sink(self->results), why);
    return self->plan != NULL &&
           (!self->shape_is_saved || split_plan_count(self->plan) == self->shape.splits ||
            refuse(why, "cannot resume from %s: the inputs no longer split as they did",
                   self->config->checkpoint));
}

static bool was_skipped(void *skipped, const char *path, uint64_t stamp, failure *why)
{
    (void)stamp, (void)why;
    return string_list_contains(skipped, path);
}

bool plan_check_input(master *self, failure *why)
{
    return self->files == NULL || !staging_dir_replaces(self->space) ||
           !input_list_stamps(self->files, was_skipped, &self->log.skipped_files, why) ||
           refuse(why, "the input holds no file that can be read, so %s stays as it is",
                  self->config->output.path);
}

bool plan_work(master *self, failure *why)
{
    self->files = self->config->selection.node_local
                      ? join_node_lists(self, why)
                      : paths_list_inputs(self->context->job, self->config,
                                          task_results_note_sink(self->results), why);
    return self->files != NULL && plan_check_input(self, why) &&
           (self->saved == NULL ||
            checkpoint_load_plan(self->saved, self->context->job, self->files, &self->shape,
                                 &self->shape_is_saved, why)) &&
           cut_splits(self, why) &&
           (!self->shape_is_saved || chain_load_stage_checkpoint(self, why));
}

static bool is_json_lines(void *context, const char *path, uint64_t stamp, failure *why)
{
    (void)context, (void)stamp, (void)why;
    const char *name = basename(path);
    return strcasestr(name, ".json") != NULL || strcasestr(name, ".ndjson") != NULL;
}

json_rows plan_json_rows(const master *self, failure *why)
{
    const output_spec *output = &self->config->output;
    if (output->kind != OUTPUT_FILE || output->format != FORMAT_JSONL ||
        options_get(&self->context->job->options, "format") != NULL) {
        return JSON_ROWS_WRAPPED;
    }
    return self->files != NULL && input_list_stamps(self->files, is_json_lines, NULL, why)
               ? JSON_ROWS_EXPECTED
               : JSON_ROWS_KEPT;
}

static bool resume_segment(void *context, const char *path, const uint32_t *splits, size_t count,
                           failure *why)
{
    master *self = context;
    if (!scheduler_add_saved_segment(self->sched, splits, count)) {
        return true;
    }
    uint32_t size = (uint32_t)count;
    buffer_append(&self->restorable.split_counts, &size, sizeof size);
    return buffer_check(&self->restorable.split_counts, why) &&
           string_list_add(&self->restorable.paths, path, why);
}

static bool resume_part(void *context, const char *path, uint32_t partition, mr_bytes report,
                        failure *why)
{
    master *self = context;
    if (partition >= self->shape.partitions || task_results_has_part(self->results, partition)) {
        return true;
    }
    failure damage = {0};
    reduce_report decoded;
    if (!reduce_report_decode(report, &decoded, &damage) ||
        !(self->stage->next != NULL
              ? stage_output_verify_file(path, &decoded.part, &damage)
              : part_verify(path, &self->config->output, &decoded.part, &damage))) {
        say("warning: %s; that work runs again", damage.message);
        return true;
    }
    self->log.partitions_resumed++;
    scheduler_add_saved_partition(self->sched, partition);
    return task_results_take_part(self->results, partition, 0, path, report, why);
}

bool plan_resume(master *self, failure *why)
{
    saved_work_visitor visitor = {resume_segment, resume_part, self};
    return self->shape_is_saved ? checkpoint_visit(self->saved, &visitor, why)
                                : checkpoint_save_plan(self->saved, &self->shape, why);
}
