#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "paths/paths.h"

void inputs_add_node_files(master *self, uint32_t rank, mr_bytes encoded)
{
    job_inputs *inputs = &self->inputs;
    if (inputs->node_files == NULL) {
        inputs->node_files =
            array_new(self->cluster.members.size, sizeof *inputs->node_files, &self->why);
    }
    if (inputs->node_files != NULL) {
        buffer_append(&inputs->node_files[rank], encoded.data, encoded.size);
        buffer_check(&inputs->node_files[rank], &self->why);
    }
}

static input_list *join_node_lists(const master *self, failure *why)
{
    const comm *ranks = self->context->ranks;
    uint32_t nodes = comm_node_count(ranks);
    mr_bytes *lists = array_new(nodes, sizeof *lists, why);
    const char **names = array_new(nodes, sizeof *names, why);
    bool ok = lists != NULL && names != NULL;
    for (uint32_t rank = 0, node = 0; ok && rank < self->cluster.members.size; rank++) {
        if (comm_node_of(ranks, rank) == node) {
            ok = self->cluster.members.peers[rank].is_ready ||
                 fail(why, "rank %u was lost before it had listed its node's files", rank);
            lists[node] = buffer_bytes(&self->inputs.node_files[rank]);
            names[node++] = self->log.ranks[rank].host;
        }
    }
    input_list *files = ok ? input_list_join(lists, names, nodes, why) : NULL;
    free(lists);
    free(names);
    return files;
}

bool inputs_begin_index(master *self, index_settings wanted, failure *why)
{
    job_inputs *inputs = &self->inputs;
    inputs->indexing = indexer_new(inputs->files, &self->config->format, wanted, why);
    inputs->splits = inputs->indexing != NULL ? indexer_plan(inputs->indexing, why) : NULL;
    return inputs->splits != NULL;
}

bool inputs_split(master *self, uint64_t split_size, failure *why)
{
    job_inputs *inputs = &self->inputs;
    split_plan_free(inputs->splits);
    inputs->splits = indexer_finish(inputs->indexing, why)
                         ? split_plan_make(inputs->files, &self->config->format, split_size,
                                           task_results_note_sink(self->results), why)
                         : NULL;
    indexer_free(inputs->indexing);
    inputs->indexing = NULL;
    return inputs->splits != NULL;
}

static bool was_skipped(void *skipped, const char *path, uint64_t stamp, failure *why)
{
    (void)stamp, (void)why;
    return string_list_contains(skipped, path);
}

bool inputs_check(master *self, failure *why)
{
    return self->inputs.files == NULL || !staging_dir_replaces(self->dirs.staging) ||
           !input_list_stamps(self->inputs.files, was_skipped, &self->log.skipped_files, why) ||
           refuse(why, "the input holds no file that can be read, so %s stays as it is",
                  self->config->output.path);
}

bool inputs_list(master *self, failure *why)
{
    self->inputs.files =
        job_has_farm(self->context->job) ? farm_list_table(self, why)
        : self->config->selection.node_local
            ? join_node_lists(self, why)
            : paths_list_inputs(self->config, task_results_note_sink(self->results), why);
    return self->inputs.files != NULL && inputs_check(self, why) &&
           input_list_compare(self->inputs.files, &self->config->format, why);
}

static bool is_json_lines(void *context, const char *path, uint64_t stamp, failure *why)
{
    (void)context, (void)stamp, (void)why;
    const char *name = basename(path);
    return strcasestr(name, ".json") != NULL || strcasestr(name, ".ndjson") != NULL;
}

json_rows inputs_json_rows(const master *self, failure *why)
{
    const output_spec *output = &self->config->output;
    if (output->kind != OUTPUT_FILE || output->format != FORMAT_JSONL ||
        options_get(&self->context->job->options, "format") != NULL) {
        return JSON_ROWS_WRAPPED;
    }
    return self->inputs.files != NULL &&
                   input_list_stamps(self->inputs.files, is_json_lines, NULL, why)
               ? JSON_ROWS_EXPECTED
               : JSON_ROWS_KEPT;
}

void inputs_free(master *self)
{
    for (uint32_t rank = 0; self->inputs.node_files != NULL && rank < self->cluster.members.size;
         rank++) {
        buffer_free(&self->inputs.node_files[rank]);
    }
    free(self->inputs.node_files);
    split_plan_free(self->inputs.splits);
    indexer_free(self->inputs.indexing);
    input_list_free(self->inputs.files);
}
