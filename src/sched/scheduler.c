#include "sched/state.h"

#include <stdlib.h>

#include "base/array.h"

scheduler *scheduler_new(const sched_config *config, failure *why)
{
    scheduler *sched = array_new(1, sizeof *sched, why);
    if (sched == NULL) {
        return NULL;
    }
    sched->config = *config;
    sched->config.most_attempts =
        config->most_attempts > 0 ? config->most_attempts : SCHED_MOST_ATTEMPTS;
    sched->config.master_works |= config->locality.sites > 0; /* it may be the only holder */
    sched->live_ranks = config->ranks;
    sched->idle_partitions.first = SCHED_NONE;
    sched->ranks = array_new(config->ranks, sizeof *sched->ranks, why);
    sched->splits = array_new(config->splits, sizeof *sched->splits, why);
    sched->next_idle_split = array_new(config->splits, sizeof(uint32_t), why);
    sched->partitions = array_new(config->partitions, sizeof *sched->partitions, why);
    sched->next_idle_partition = array_new(config->partitions, sizeof(uint32_t), why);
    if (sched->ranks == NULL || sched->splits == NULL || sched->next_idle_split == NULL ||
        sched->partitions == NULL || sched->next_idle_partition == NULL ||
        !sites_init(sched, why)) {
        scheduler_free(sched);
        return NULL;
    }
    for (uint32_t rank = 0; rank < config->ranks; rank++) {
        sched->ranks[rank].open_segment = SCHED_NONE;
        sched->ranks[rank].pinned_partitions.first = SCHED_NONE;
    }
    for (uint32_t split = 0; split < config->splits; split++) {
        sched->splits[split] =
            (split_state){.owner = SCHED_NONE, .backup = SCHED_NONE, .failed_on = SCHED_NONE};
    }
    for (uint32_t partition = 0; partition < config->partitions; partition++) {
        sched->partitions[partition].failed_on = SCHED_NONE;
    }
    return sched;
}

void scheduler_free(scheduler *sched)
{
    if (sched == NULL) {
        return;
    }
    for (uint32_t rank = 0; sched->ranks != NULL && rank < sched->config.ranks; rank++) {
        free(sched->ranks[rank].sites);
    }
    free(sched->ranks);
    free(sched->splits);
    free(sched->next_idle_split);
    free(sched->idle_splits);
    free(sched->site_holders);
    free(sched->segments);
    free(sched->partitions);
    free(sched->next_idle_partition);
    free(sched->actions);
    free(sched);
}

bool scheduler_add_saved_segment(scheduler *sched, const uint32_t *splits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (splits[i] >= sched->config.splits || sched->splits[splits[i]].owner != SCHED_NONE ||
            (i > 0 && splits[i] <= splits[i - 1])) {
            return false;
        }
    }
    uint32_t segment = count > 0 ? segment_new(sched, 0) : SCHED_NONE;
    if (segment == SCHED_NONE) {
        return false;
    }
    sched->segments[segment].phase = SEGMENT_SAVED;
    sched->saved_segments++;
    for (size_t i = 0; i < count; i++) {
        segment_add_member(sched, segment, splits[i]);
    }
    return true;
}

void scheduler_add_saved_partition(scheduler *sched, uint32_t partition)
{
    sched->committed_partitions += !sched->partitions[partition].committed;
    sched->partitions[partition].committed = true;
}

void scheduler_exclude_rank(scheduler *sched, uint32_t lost_rank)
{
    sched->ranks[lost_rank].lost = true;
    sched->live_ranks--;
    map_lose_rank(sched, lost_rank);
    reduce_lose_rank(sched, lost_rank);
}

void scheduler_inherit(scheduler *sched, const scheduler *earlier_pass)
{
    for (uint32_t split = 0; split < sched->config.splits; split++) {
        sched->splits[split].is_suspect = earlier_pass->splits[split].is_suspect;
    }
}

void scheduler_set_segment_seconds(scheduler *sched, double seconds)
{
    sched->config.segment_seconds = seconds;
}

static void start(scheduler *sched)
{
    sched->started = true;
    sched->last_progress = sched->now;
    sites_sort_idle(sched);
    for (uint32_t partition = 0; partition < sched->config.partitions; partition++) {
        if (!sched->partitions[partition].committed) {
            reduce_push_idle(sched, partition, false);
        }
    }
}

static void apply(scheduler *sched, const event *happened)
{
    switch (happened->kind) {
    case EVENT_TICK:
        break;
    case EVENT_STOP:
        sched->stopping = true;
        break;
    case EVENT_RANK_LOST:
        scheduler_exclude_rank(sched, happened->rank);
        break;
    case EVENT_MAPPED:
    case EVENT_MAP_FAILED:
        map_on_answer(sched, happened);
        break;
    default:
        reduce_on_event(sched, happened);
    }
}

/* While stopping, a rank that is idle stays so. */
static bool all_have_stopped(scheduler *sched)
{
    for (; sched->stopped_ranks < sched->config.ranks; sched->stopped_ranks++) {
        const rank_state *rank = &sched->ranks[sched->stopped_ranks];
        if (rank->request_count > 0 || rank->attempt_count > 0) {
            return false;
        }
    }
    return sched->ranks_in_wave == 0;
}

/* One rank's answer looks at that rank alone, so that the master's cost does not grow with the
 * number of ranks. All else waits for a tick. */
static void give_work(scheduler *sched, uint32_t answered)
{
    reduce_start_wave(sched, answered);
    if (answered != SCHED_NONE) {
        map_give_work(sched, answered);
    } else {
        sites_check_holders(sched);
        for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
            map_give_work(sched, rank);
        }
    }
    if (sched->config.backups) {
        map_start_backups(sched, answered);
    }
}

static void advance(scheduler *sched, uint32_t answered)
{
    if (sched->accepted_splits == sched->config.splits &&
        sched->committed_partitions == sched->config.partitions) {
        sched_end(sched, ACTION_FINISH, SCHED_NONE);
    } else {
        give_work(sched, answered);
    }
    if (sched->stopping && all_have_stopped(sched)) {
        sched_end(sched, ACTION_STOPPED, SCHED_NONE);
    }
}

bool scheduler_step(scheduler *sched, const event *happened, failure *why)
{
    sched->action_count = sched->actions_taken = 0;
    sched->now = happened->now;
    bool from_rank = happened->kind != EVENT_TICK && happened->kind != EVENT_STOP;
    if (from_rank && (happened->rank >= sched->config.ranks || sched->ranks[happened->rank].lost)) {
        return true;
    }
    if (!sched->started) {
        start(sched);
    }
    apply(sched, happened);
    if (!sched->ended) {
        advance(sched,
                from_rank && happened->kind != EVENT_RANK_LOST ? happened->rank : SCHED_NONE);
    }
    return !failure_is_set(&sched->why) || fail_as(why, &sched->why);
}

bool scheduler_next_action(scheduler *sched, action *next)
{
    if (sched->actions_taken == sched->action_count) {
        return false;
    }
    *next = sched->actions[sched->actions_taken++];
    return true;
}

uint32_t scheduler_count_mapping(const scheduler *sched)
{
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        count += sched->ranks[rank].request_count > 0;
    }
    return count;
}

bool scheduler_wave_is_running(const scheduler *sched)
{
    return sched->ranks_in_wave > 0;
}
