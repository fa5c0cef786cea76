/* Which segments count.
 *
 * A segment cannot give up one of its splits, so a race is between a whole segment and the backups
 * of all its splits. A segment is replaced only when all its backups have finished. */
#include "sched/state.h"

#include "base/array.h"

uint32_t segment_new(scheduler *sched, uint32_t rank)
{
    segment_state fresh = {
        .phase = SEGMENT_FILLING, .rank = rank, .first_member = SCHED_NONE, .opened = sched->now};
    return ARRAY_APPEND(sched->segments, sched->segment_count, sched->segment_capacity, fresh,
                        &sched->why)
               ? (uint32_t)sched->segment_count - 1
               : SCHED_NONE;
}

void segment_add_member(scheduler *sched, uint32_t segment, uint32_t split)
{
    segment_state *state = &sched->segments[segment];
    sched->splits[split].owner = segment;
    sched->splits[split].next_member = state->first_member;
    state->first_member = split;
    state->members++;
}

static void accept(scheduler *sched, uint32_t segment)
{
    segment_state *state = &sched->segments[segment];
    state->phase = SEGMENT_ACCEPTED;
    sched->accepted_splits += state->members;
    sched_act(sched, (action){.kind = ACTION_ACCEPT, .rank = state->rank, .segment = segment});
    for (uint32_t split = state->first_member; split != SCHED_NONE;
         split = sched->splits[split].next_member) {
        if (sched->splits[split].backup != SCHED_NONE) {
            segment_drop(sched, sched->splits[split].backup);
        }
    }
}

void segment_on_sealed(scheduler *sched, uint32_t segment)
{
    segment_state *state = &sched->segments[segment];
    if (!state->is_backup) {
        accept(sched, segment);
        return;
    }
    state->phase = SEGMENT_SEALED;
    uint32_t owner = sched->splits[state->first_member].owner;
    if (++sched->segments[owner].sealed_backups == sched->segments[owner].members) {
        segment_drop(sched, owner);
    }
}

/* The split's owner is gone: its backup takes over, or it runs again. */
static void release_split(scheduler *sched, uint32_t split)
{
    split_state *state = &sched->splits[split];
    uint32_t backup = state->backup;
    state->owner = backup;
    state->backup = SCHED_NONE;
    state->next_member = SCHED_NONE;
    state->late_backups = state->failed_backups = 0;
    if (backup == SCHED_NONE) {
        sites_push_idle(sched, split, true);
        return;
    }
    sched->segments[backup].is_backup = false;
    if (sched->segments[backup].phase == SEGMENT_SEALED) {
        accept(sched, backup);
    }
}

void segment_drop(scheduler *sched, uint32_t segment)
{
    segment_state *state = &sched->segments[segment];
    segment_phase was = state->phase;
    state->phase = SEGMENT_DROPPED;
    sched_act(sched, (action){.kind = ACTION_DROP, .rank = state->rank, .segment = segment});
    if (sched->ranks[state->rank].open_segment == segment) {
        sched->ranks[state->rank].open_segment = SCHED_NONE;
    }
    if (state->is_backup) {
        split_state *split = &sched->splits[state->first_member];
        sched->segments[split->owner].sealed_backups -= was == SEGMENT_SEALED;
        split->backup = SCHED_NONE;
        return;
    }
    if (was == SEGMENT_ACCEPTED) {
        sched->accepted_splits -= state->members;
    }
    for (uint32_t split = state->first_member; split != SCHED_NONE;) {
        uint32_t next = sched->splits[split].next_member;
        release_split(sched, split);
        split = next;
    }
}

/* Accepted output is only marked as lost, and mapped again if a partition still needs it. */
void segments_lose_rank(scheduler *sched, uint32_t rank)
{
    for (uint32_t segment = 0; segment < sched->segment_count; segment++) {
        const segment_state *state = &sched->segments[segment];
        if (state->rank == rank &&
            (state->phase == SEGMENT_FILLING || state->phase == SEGMENT_SEALED)) {
            segment_drop(sched, segment);
        }
    }
    for (uint32_t segment = 0; segment < sched->segment_count; segment++) {
        const segment_state *state = &sched->segments[segment];
        sched->output_lost |= state->rank == rank && state->phase == SEGMENT_ACCEPTED;
    }
}

void segments_redo_lost_output(scheduler *sched)
{
    for (uint32_t segment = 0; segment < sched->segment_count; segment++) {
        const segment_state *state = &sched->segments[segment];
        if (state->phase == SEGMENT_ACCEPTED && sched->ranks[state->rank].lost) {
            segment_drop(sched, segment);
        }
    }
    sched->output_lost = false;
}
