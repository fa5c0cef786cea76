/* The splits of the current stage: cut from files, a rank's source each, or the rows before it. */
#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "input/list/list.h"
#include "master/sizing.h"
#include "task/row_split.h"

static uint32_t count_splits(const master *self)
{
    switch (job_input_kind(self->stage)) {
    case INPUT_FILES:
        return split_plan_count(self->plan);
    case INPUT_SOURCE:
        return self->size;
    default:
        return self->chain.rows.count;
    }
}

static uint64_t weigh(const master *self, uint32_t split)
{
    switch (job_input_kind(self->stage)) {
    case INPUT_FILES:
        return split_plan_weight(self->plan, split);
    case INPUT_SOURCE:
        return UNKNOWN_SOURCE_BYTES;
    default:
        return self->chain.rows.parts[split].summary.bytes;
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

bool splits_prepare(master *self)
{
    work_shape *shape = &self->shape;
    shape->splits = count_splits(self);
    free(self->weights);
    self->weights = array_new(shape->splits, sizeof *self->weights, &self->why);
    if (self->weights == NULL) {
        return false;
    }
    uint64_t bytes = 0;
    for (uint32_t split = 0; split < shape->splits; split++) {
        self->weights[split] = weigh(self, split);
        bytes += self->weights[split];
    }
    if (!self->shape_is_saved || self->stage->number > 0) {
        shape->partitions = self->stage->delivers
                                ? 0
                                : sizing_partitions(self->stage, self->config, bytes, self->size);
        buffer_clear(&shape->boundaries);
    }
    if (self->stage->number > 0 || self->pass > 0) {
        event_log_begin_stage(&self->log, self->stage->name,
                              (uint32_t)chain_state_round(&self->chain, self->stage->number));
    }
    self->log.splits = shape->splits;
    self->log.partitions = shape->partitions;
    self->log.expected_bytes = self->stage_bytes = bytes;
    table_counts counts = {self->log.input_files, file_list_bytes(self->files), self->size,
                           shape->splits, shape->partitions};
    return sizing_charge_tables(&counts, &self->config->memory, &self->tables, &self->why);
}

void splits_encode(const master *self, uint32_t split, buffer *out)
{
    if (job_input_kind(self->stage) == INPUT_FILES) {
        split_plan_encode(self->plan, split, out);
    } else if (job_input_kind(self->stage) == INPUT_ROWS) {
        const finished_part *part = &self->chain.rows.parts[split];
        row_split_encode(part->path, &part->summary, out);
    }
}

void splits_describe(const master *self, uint32_t split, char *text, size_t size)
{
    buffer encoded = {0};
    splits_encode(self, split, &encoded);
    pass_describe_split(self->stage, split, buffer_bytes(&encoded), text, size);
    buffer_free(&encoded);
}

static uint32_t site_of_file(const void *context, uint32_t split)
{
    return split_plan_site(((const master *)context)->plan, split);
}

static bool node_holds(const void *context, uint32_t rank, uint32_t site)
{
    const master *self = context;
    return split_plan_site_has_node(self->plan, site, comm_node_of(self->context->ranks, rank));
}

/* Each rank's memory is a site, and one more stands for the files that all can read. */
static uint32_t site_of_rows(const void *context, uint32_t split)
{
    const master *self = context;
    if (job_input_kind(self->stage) == INPUT_SOURCE) {
        return split;
    }
    const pass_output *rows = &self->chain.rows;
    return *rows->parts[split].path != '\0' ? self->size : rows->holders[split];
}

static bool rank_holds(const void *context, uint32_t rank, uint32_t site)
{
    return site == rank || site == ((const master *)context)->size;
}

sched_locality splits_locality(const master *self)
{
    if (job_input_kind(self->stage) == INPUT_FILES) {
        return (sched_locality){split_plan_site_count(self->plan), site_of_file, node_holds, self};
    }
    return (sched_locality){self->size + 1, site_of_rows, rank_holds, self};
}
