#include "master/placement.h"

#include <stdlib.h>

#include "base/array.h"
#include "master/state.h"
#include "task/cache_reader.h"

static bool is_pinned(const master *self, const pass_output *rows)
{
    return rows->count > 0 && job_stage(self->context->job, rows->stage)->is_pinned;
}

static bool takes_partitions(const master *self, uint32_t rank)
{
    return !self->cluster.members.peers[rank].is_lost && (rank > 0 || passes_use_master(self));
}

/* The latest rows that fix the stage's partitions, or NULL. */
static const pass_output *pinned_rows(const master *self)
{
    for (size_t i = 0; i <= self->chain.state.cache_count; i++) {
        const pass_output *rows = chain_state_output(&self->chain.state, i);
        if (is_pinned(self, rows)) {
            return rows;
        }
    }
    return NULL;
}

/* Rank 0 takes them if no other is left. */
static bool share_out(master *self)
{
    placement *pins = &self->pins;
    uint32_t size = self->cluster.members.size;
    uint32_t *loads = array_new(size, sizeof *loads, &self->why);
    uint32_t takers = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        takers += takes_partitions(self, rank);
    }
    for (uint32_t i = 0; loads != NULL && i < pins->count; i++) {
        if (pins->ranks[i] != SCHED_NONE && !self->cluster.members.peers[pins->ranks[i]].is_lost) {
            loads[pins->ranks[i]]++;
        } else {
            pins->ranks[i] = takers > 0 ? SCHED_NONE : 0;
        }
    }
    for (uint32_t i = 0, turn = 0; loads != NULL && takers > 0 && i < pins->count; turn++) {
        uint32_t rank = turn % size;
        while (i < pins->count && pins->ranks[i] != SCHED_NONE) {
            i++;
        }
        if (i < pins->count && takes_partitions(self, rank) && loads[rank] <= turn / size) {
            pins->ranks[i] = rank;
            loads[rank]++;
        }
    }
    free(loads);
    return !failure_is_set(&self->why);
}

bool placement_update(master *self)
{
    placement *pins = &self->pins;
    work_shape *shape = &self->stage.shape;
    const pass_output *rows = pinned_rows(self);
    shape->partitions = rows != NULL ? rows->count : shape->partitions;
    if (pins->count != shape->partitions) {
        free(pins->ranks);
        *pins = (placement){array_new(shape->partitions, sizeof *pins->ranks, &self->why), 0};
        while (pins->ranks != NULL && pins->count < shape->partitions) {
            pins->ranks[pins->count++] = SCHED_NONE;
        }
    }
    /* The scheduler has moved the partitions of a rank that was lost while these were made. */
    for (uint32_t i = 0; rows != NULL && i < pins->count; i++) {
        pins->ranks[i] = *rows->parts[i].path == '\0' ? rows->holders[i] : pins->ranks[i];
    }
    return pins->ranks != NULL && share_out(self);
}

bool placement_pins_maps(const master *self)
{
    const mr_job *stage = self->stage.job;
    return stage->is_pinned && job_input_kind(stage) == INPUT_ROWS &&
           is_pinned(self, stage_input_rows(self));
}

bool placement_needs_rank(const master *self, uint32_t rank)
{
    for (size_t i = 0; i <= self->chain.state.cache_count; i++) {
        const pass_output *rows = chain_state_output(&self->chain.state, i);
        for (uint32_t part = 0; part < rows->count; part++) {
            if (rows->holders[part] == rank && *rows->parts[part].path == '\0') {
                return true;
            }
        }
    }
    return false;
}

void placement_encode_outputs(const master *self, buffer *out)
{
    for (size_t i = 0; i <= self->chain.state.cache_count; i++) {
        const pass_output *rows = chain_state_output(&self->chain.state, i);
        if (rows->count > 0) {
            buffer_put_u64(out, rows->stage);
            buffer_put_u64(out, rows->id);
        }
    }
}

void placement_encode_caches(const master *self, uint32_t partition, buffer *out)
{
    for (size_t i = 0; i < job_cache_count(self->stage.job); i++) {
        uint32_t source = job_cache_source(self->stage.job, i);
        const pass_output *rows = chain_state_rows_of(&self->chain.state, source);
        if (rows != NULL) {
            const finished_part *part = &rows->parts[partition];
            cached_partition_encode(source, part->path, &part->summary, out);
        } else {
            cached_partition_encode(source, "", NULL, out);
        }
    }
}
