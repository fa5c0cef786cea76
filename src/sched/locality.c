/* Idle splits, queued by the site that holds them. Without locality there is one site. */
#include "sched/state.h"

#include <stdlib.h>

#include "base/array.h"

static uint32_t site_count(const scheduler *sched)
{
    return (uint32_t)max_u64(sched->config.locality.sites, 1);
}

static uint32_t site_of(const scheduler *sched, uint32_t split)
{
    const sched_locality *locality = &sched->config.locality;
    return locality->sites > 0 ? locality->site_of(locality->context, split) : 0;
}

static bool rank_holds_site(const scheduler *sched, uint32_t rank, uint32_t site)
{
    const sched_locality *locality = &sched->config.locality;
    return locality->sites == 0 || locality->rank_holds(locality->context, rank, site);
}

bool rank_holds_split(const scheduler *sched, uint32_t rank, uint32_t split)
{
    return rank_holds_site(sched, rank, site_of(sched, split));
}

uint32_t sites_count_holders(const scheduler *sched, uint32_t split)
{
    return sched->site_holders[site_of(sched, split)];
}

static bool list_sites(scheduler *sched, uint32_t rank, failure *why)
{
    rank_state *state = &sched->ranks[rank];
    size_t capacity = 0;
    for (uint32_t site = 0; site < site_count(sched); site++) {
        if (rank_holds_site(sched, rank, site)) {
            if (!ARRAY_APPEND(state->sites, state->site_count, capacity, site, why)) {
                return false;
            }
            sched->site_holders[site]++;
        }
    }
    return true;
}

static void put_least_shared_first(const scheduler *sched, const rank_state *rank)
{
    for (uint32_t i = 1; i < rank->site_count; i++) {
        uint32_t site = rank->sites[i];
        uint32_t place = i;
        for (; place > 0 && sched->site_holders[rank->sites[place - 1]] > sched->site_holders[site];
             place--) {
            rank->sites[place] = rank->sites[place - 1];
        }
        rank->sites[place] = site;
    }
}

bool sites_init(scheduler *sched, failure *why)
{
    sched->idle_splits = array_new(site_count(sched), sizeof *sched->idle_splits, why);
    sched->site_holders = array_new(site_count(sched), sizeof *sched->site_holders, why);
    if (sched->idle_splits == NULL || sched->site_holders == NULL) {
        return false;
    }
    for (uint32_t site = 0; site < site_count(sched); site++) {
        sched->idle_splits[site].first = SCHED_NONE;
    }
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        if (!list_sites(sched, rank, why)) {
            return false;
        }
    }
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        put_least_shared_first(sched, &sched->ranks[rank]);
    }
    return true;
}

void sites_push_idle(scheduler *sched, uint32_t split, bool at_front)
{
    queue_push(&sched->idle_splits[site_of(sched, split)], sched->next_idle_split, split, at_front);
    sched->idle_split_count++;
    sched->idle_splits_are_unsorted |= at_front;
}

void sites_sort_idle(scheduler *sched)
{
    for (uint32_t site = 0; site < site_count(sched); site++) {
        sched->idle_splits[site].first = SCHED_NONE;
    }
    sched->idle_split_count = 0;
    sched->idle_splits_are_unsorted = false;
    for (uint32_t split = 0; split < sched->config.splits; split++) {
        if (sched->splits[split].owner == SCHED_NONE) {
            sites_push_idle(sched, split, false);
        }
    }
}

uint32_t scheduler_next_split(const scheduler *sched)
{
    return sched->idle_splits[0].first;
}

uint32_t sites_peek_idle(const scheduler *sched, uint32_t rank)
{
    const rank_state *state = &sched->ranks[rank];
    uint32_t split = SCHED_NONE;
    for (uint32_t i = 0; i < state->site_count && split == SCHED_NONE; i++) {
        split = sched->idle_splits[state->sites[i]].first;
    }
    return split;
}

void sites_take_idle(scheduler *sched, uint32_t split)
{
    queue_pop(&sched->idle_splits[site_of(sched, split)], sched->next_idle_split);
    sched->idle_split_count--;
}

void sites_lose_rank(scheduler *sched, uint32_t rank)
{
    const rank_state *state = &sched->ranks[rank];
    for (uint32_t i = 0; i < state->site_count; i++) {
        sched->site_holders[state->sites[i]]--;
    }
}

void sites_check_holders(scheduler *sched)
{
    for (uint32_t site = 0; site < site_count(sched); site++) {
        if (sched->site_holders[site] == 0 && sched->idle_splits[site].first != SCHED_NONE) {
            sched_end(sched, ACTION_NO_HOLDER, sched->idle_splits[site].first);
        }
    }
}
