#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "input/list/list.h"
#include "shuffle/range_partitioner.h"
#include "task/item_split.h"
#include "task/row_split.h"

#define ITEM_SPLITS_PER_RANK 32
/* A guess at what map emits for an item, which decides the number of reducers. */
#define ITEM_BYTES 64
#define MOST_HADOOP_PARTS 4096

static uint64_t count_item_splits(const master *self)
{
    uint64_t count = self->context->job->item_count;
    return count > 0 ? (count - 1) / self->stage.shape.split_size + 1 : 0;
}

static bool split_items(master *self, failure *why)
{
    work_shape *shape = &self->stage.shape;
    if (!self->stage.shape_is_saved) {
        uint64_t splits = (uint64_t)self->cluster.members.size * ITEM_SPLITS_PER_RANK;
        shape->split_size = self->config->split_size > 0
                                ? self->config->split_size
                                : max_u64(self->context->job->item_count / splits, 1);
    }
    return count_item_splits(self) < SCHED_NONE ||
           refuse(why, "the items make too many splits: give a larger --split-size");
}

bool stage_size_splits(master *self, failure *why)
{
    const mr_job *job = self->context->job;
    work_shape *shape = &self->stage.shape;
    if (self->dirs.checkpoint != NULL &&
        !checkpoint_load_plan(self->dirs.checkpoint, job, self->inputs.files, shape,
                              &self->stage.shape_is_saved, why)) {
        return false;
    }
    autosave_load_plan(self);
    if (job->has_items) {
        return split_items(self, why);
    }
    if (!self->stage.shape_is_saved) {
        uint64_t bytes = input_list_expected_bytes(self->inputs.files);
        uint32_t ranks = self->cluster.members.size;
        shape->split_size = sizing_split_size(job, self->config, bytes, ranks);
        shape->rank_share = sizing_rank_share(job, self->config, bytes, ranks);
        shape->stream_memory = sizing_stream_memory(job, self->config);
    }
    return inputs_begin_index(
        self, (index_settings){shape->split_size, shape->rank_share, shape->stream_memory}, why);
}

bool stage_split_files(master *self, failure *why)
{
    const work_shape *shape = &self->stage.shape;
    return inputs_split(self, shape->split_size, why) &&
           (!self->stage.shape_is_saved || split_plan_count(self->inputs.splits) == shape->splits ||
            refuse(why, "cannot resume from %s: the inputs no longer split as they did",
                   checkpoint_get_place(master_checkpoint(self))->folder));
}

const pass_output *stage_input_rows(const master *self)
{
    const mr_job *source = self->stage.job->mapped_cache;
    return source != NULL ? chain_state_rows_of(&self->chain.state, source->number)
                          : &self->chain.state.rows;
}

static uint32_t count_splits(const master *self)
{
    switch (job_input_kind(self->stage.job)) {
    case INPUT_FILES:
        return split_plan_count(self->inputs.splits);
    case INPUT_SOURCE:
        return self->cluster.members.size;
    case INPUT_ITEMS:
        return (uint32_t)count_item_splits(self);
    default:
        return stage_input_rows(self)->count;
    }
}

static item_range items_of(const master *self, uint32_t split)
{
    uint64_t size = self->stage.shape.split_size;
    uint64_t first = split * size;
    return (item_range){first, min_u64(size, self->context->job->item_count - first)};
}

static uint64_t weigh(const master *self, uint32_t split)
{
    switch (job_input_kind(self->stage.job)) {
    case INPUT_FILES:
        return split_plan_weight(self->inputs.splits, split);
    case INPUT_SOURCE:
        return UNKNOWN_SOURCE_BYTES;
    case INPUT_ITEMS:
        return items_of(self, split).count * ITEM_BYTES;
    default:
        return stage_input_rows(self)->parts[split].summary.bytes;
    }
}

static uint64_t file_list_bytes(const input_list *list)
{
    enum {
        ALLOCATION_OVERHEAD = 24
    };
    uint64_t bytes = 0;
    for (size_t i = 0; list != NULL && i < list->count; i++) {
        bytes += sizeof *list->files + strlen(list->files[i].path) + ALLOCATION_OVERHEAD;
    }
    return bytes;
}

bool stage_begin(master *self, const mr_job *job)
{
    self->stage.job = job;
    work_shape *shape = &self->stage.shape;
    shape->splits = count_splits(self);
    free(self->stage.weights);
    self->stage.weights = array_new(shape->splits, sizeof *self->stage.weights, &self->why);
    if (self->stage.weights == NULL) {
        return false;
    }
    uint64_t bytes = 0;
    for (uint32_t split = 0; split < shape->splits; split++) {
        self->stage.weights[split] = weigh(self, split);
        bytes += self->stage.weights[split];
    }
    if (!self->stage.shape_is_saved || !chain_is_at_start(&self->chain)) {
        shape->partitions =
            self->stage.job->delivers
                ? 0
                : sizing_partitions(self->stage.job, self->config, bytes,
                                    self->cluster.members.size -
                                        (job->is_pinned && !passes_use_master(self)));
        /* Hadoop writes a part for each mapper of a job with no reducers. */
        if (self->config->output.is_hadoop && self->config->reducers == 0 &&
            self->stage.job->arrangement == MR_INPUT_ORDER && shape->partitions > 0) {
            shape->partitions = (uint32_t)clamp_u64(shape->splits, 1, MOST_HADOOP_PARTS);
        }
        buffer_clear(&shape->boundaries);
    }
    if (job->is_pinned && !placement_update(self)) {
        return false;
    }
    if (!chain_is_at_start(&self->chain) ||
        (passes_have_run(&self->pass) && !self->binding.starts_over)) {
        event_log_begin_stage(
            &self->log, self->stage.job->name,
            (uint32_t)chain_state_round(&self->chain.state, self->stage.job->number));
    }
    self->log.splits = shape->splits;
    self->log.partitions = shape->partitions;
    self->log.expected_bytes = self->stage.bytes = bytes;
    self->log.maps_items = job_input_kind(self->stage.job) == INPUT_ITEMS;
    table_counts counts = {self->log.input_files, file_list_bytes(self->inputs.files),
                           self->cluster.members.size, shape->splits, shape->partitions};
    return sizing_charge_tables(&counts, &self->config->memory, &self->stage.tables, &self->why);
}

bool stage_choose_boundaries(void *context, failure *why)
{
    master *self = context;
    key_order order = job_key_order(self->stage.job);
    buffer samples = {0};
    bool ok = task_results_samples(self->results, &samples, why) &&
              range_partitioner_choose(&order, buffer_bytes(&samples), self->stage.shape.partitions,
                                       sizing_boundary_memory(&self->config->memory),
                                       &self->stage.shape.boundaries, why);
    buffer_free(&samples);
    return ok;
}

void stage_encode_split(const master *self, uint32_t split, buffer *out)
{
    if (job_input_kind(self->stage.job) == INPUT_FILES) {
        split_plan_encode(self->inputs.splits, split, out);
    } else if (job_input_kind(self->stage.job) == INPUT_ITEMS) {
        item_split_encode(items_of(self, split), out);
    } else if (job_input_kind(self->stage.job) == INPUT_ROWS) {
        const finished_part *parts = stage_input_rows(self)->parts;
        const finished_part *part = &parts[split];
        uint64_t first_row = 0;
        for (uint32_t i = 0; i < split; i++) {
            first_row += parts[i].summary.rows;
        }
        row_split_encode(part->path, &part->summary, first_row, out);
    }
}

void stage_describe_split(const master *self, uint32_t split, char *text, size_t size)
{
    if (self->farm.is_running) {
        snprintf(text, size, "%s", farm_task_at(self, split).data);
        return;
    }
    buffer encoded = {0};
    stage_encode_split(self, split, &encoded);
    pass_describe_split(self->stage.job, split, buffer_bytes(&encoded), text, size);
    buffer_free(&encoded);
}

static uint32_t site_of_file(const void *context, uint32_t split)
{
    return split_plan_site(((const master *)context)->inputs.splits, split);
}

static bool node_holds(const void *context, uint32_t rank, uint32_t site)
{
    const master *self = context;
    return split_plan_site_has_node(self->inputs.splits, site,
                                    comm_node_of(self->context->ranks, rank));
}

/* Each rank's memory is a site, and one more stands for the files that all can read. */
static uint32_t site_of_rows(const void *context, uint32_t split)
{
    const master *self = context;
    if (job_input_kind(self->stage.job) == INPUT_SOURCE) {
        return split;
    }
    const pass_output *rows = stage_input_rows(self);
    if (*rows->parts[split].path == '\0') {
        return rows->holders[split];
    }
    return placement_pins_maps(self) ? self->pins.ranks[split] : self->cluster.members.size;
}

static bool rank_holds(const void *context, uint32_t rank, uint32_t site)
{
    return site == rank || site == ((const master *)context)->cluster.members.size;
}

static uint32_t site_of_item(const void *context, uint32_t split)
{
    const master *self = context;
    return (uint32_t)self->context->job->item_nodes[items_of(self, split).first];
}

static bool is_on_node(const void *context, uint32_t rank, uint32_t site)
{
    return comm_node_of(((const master *)context)->context->ranks, rank) == site;
}

sched_locality stage_locality(const master *self)
{
    if (job_input_kind(self->stage.job) == INPUT_ITEMS) {
        bool is_local = self->context->job->item_nodes != NULL;
        return (sched_locality){is_local ? comm_node_count(self->context->ranks) : 0, site_of_item,
                                is_on_node, self};
    }
    if (job_input_kind(self->stage.job) == INPUT_FILES) {
        return (sched_locality){split_plan_site_count(self->inputs.splits), site_of_file,
                                node_holds, self};
    }
    return (sched_locality){self->cluster.members.size + 1, site_of_rows, rank_holds, self};
}

void stage_free(current_stage *stage)
{
    buffer_free(&stage->shape.boundaries);
    buffer_free(&stage->shape.binding);
    free(stage->weights);
}
