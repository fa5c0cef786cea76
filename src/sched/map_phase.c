/* Which rank maps which split, and when its segment is sealed. */
#include "sched/state.h"

static void send_request(scheduler *sched, uint32_t rank, pending_map request)
{
    rank_state *state = &sched->ranks[rank];
    if (state->request_count == 0) {
        state->busy_since = sched->now;
    }
    bool maps = request.split != SCHED_NONE;
    sched_act(sched, (action){
                         .kind = request.restore ? ACTION_RESTORE : ACTION_MAP,
                         .rank = rank,
                         .request = state->requests_answered + state->request_count,
                         .segment = request.segment,
                         .task = request.split,
                         .seal = request.seal,
                         .isolate = maps && (sched->config.isolate_all ||
                                             sched->splits[request.split].is_suspect),
                         .backup = sched->segments[request.segment].is_backup,
                     });
    state->requests[state->request_count++] = request;
    state->open_segment = request.seal ? SCHED_NONE : request.segment;
}

static void seal_open_segment(scheduler *sched, uint32_t rank)
{
    uint32_t segment = sched->ranks[rank].open_segment;
    if (segment != SCHED_NONE) {
        send_request(sched, rank,
                     (pending_map){.segment = segment, .split = SCHED_NONE, .seal = true});
    }
}

static void give_split(scheduler *sched, uint32_t rank, uint32_t split)
{
    const split_state *state = &sched->splits[split];
    /* What has failed before gets a segment to itself, so that failing again costs no more. */
    bool alone = sched->config.segment_seconds <= 0 || sched->config.isolate_all ||
                 state->is_suspect || state->failures > 0;
    if (alone) {
        seal_open_segment(sched, rank);
    }
    uint32_t segment = sched->ranks[rank].open_segment;
    segment = segment != SCHED_NONE ? segment : segment_new(sched, rank);
    if (segment != SCHED_NONE) {
        sites_take_idle(sched, split);
        segment_add_member(sched, segment, split);
        /* The rounds of a loop are short, and a seal of its own would be one more round trip. */
        bool seal =
            alone || (sched->config.pins != NULL && sites_peek_idle(sched, rank) == SCHED_NONE);
        send_request(sched, rank, (pending_map){.segment = segment, .split = split, .seal = seal});
    }
}

static void give_saved_segment(scheduler *sched, uint32_t rank)
{
    uint32_t segment = sched->next_saved_segment++;
    sched->segments[segment].phase = SEGMENT_FILLING;
    sched->segments[segment].rank = rank;
    seal_open_segment(sched, rank);
    send_request(
        sched, rank,
        (pending_map){.segment = segment, .split = SCHED_NONE, .seal = true, .restore = true});
}

/* Near the end a waiting request would keep a split from a rank that is idle. */
static bool wants_request(const scheduler *sched, uint32_t number)
{
    const rank_state *rank = &sched->ranks[number];
    if (rank->request_count == 0) {
        return true;
    }
    uint32_t split = sites_peek_idle(sched, number);
    bool keeps_none_idle = sched->config.locality.sites == 0
                               ? sched->idle_split_count >= 2 * sched->live_ranks &&
                                     !lag_is_significant(&rank->slowness)
                               : split != SCHED_NONE && sites_count_holders(sched, split) == 1;
    return rank->request_count < REQUESTS_AHEAD && !sched->config.one_at_a_time &&
           keeps_none_idle && sched->segments[rank->requests[0].segment].phase != SEGMENT_DROPPED;
}

static bool defers_retry(const scheduler *sched, uint32_t rank, uint32_t split)
{
    return sched->splits[split].failed_on == rank &&
           rank_defers_retry(sched, rank, &sched->map_pace, sites_count_holders(sched, split));
}

void map_give_work(scheduler *sched, uint32_t rank)
{
    rank_state *state = &sched->ranks[rank];
    if (state->open_segment != SCHED_NONE &&
        (sched->stopping || sched->now - sched->segments[state->open_segment].opened >=
                                sched->config.segment_seconds)) {
        seal_open_segment(sched, rank);
    }
    if (!rank_may_work(sched, rank) || rank_receive_buffers_used(state) > 0) {
        return;
    }
    if (sched->config.claim != NULL && sched->idle_splits_are_unsorted) {
        sites_sort_idle(sched);
    }
    while (wants_request(sched, rank) && !failure_is_set(&sched->why)) {
        uint32_t split = sites_peek_idle(sched, rank);
        if (sched->next_saved_segment < sched->saved_segments) {
            give_saved_segment(sched, rank);
        } else if (split != SCHED_NONE && !defers_retry(sched, rank, split) &&
                   (sched->config.locality.sites > 0 ||
                    !rank_is_too_slow(sched, rank, &sched->map_pace, sched->idle_split_count))) {
            if (sched->config.claim != NULL &&
                !sched->config.claim(sched->config.claim_context, split, rank)) {
                break;
            }
            give_split(sched, rank, split);
        } else {
            seal_open_segment(sched, rank);
            break;
        }
    }
}

static void record_pace(scheduler *sched, rank_state *rank, pending_map request, double seconds)
{
    lag ignored = {0};
    if (request.split != SCHED_NONE) {
        pace_record(&sched->map_pace, &rank->slowness, seconds,
                    sched->config.weights[request.split]);
    } else {
        pace_record(request.restore ? &sched->restore_pace : &sched->seal_pace, &ignored, seconds,
                    sched->segments[request.segment].members);
    }
}

static void on_failure(scheduler *sched, pending_map request)
{
    const segment_state *segment = &sched->segments[request.segment];
    /* A failed seal has no split of its own to blame, and must not be retried for ever either. */
    uint32_t blamed = request.split != SCHED_NONE ? request.split : segment->first_member;
    if (!request.restore) {
        sched->splits[blamed].failed_on = segment->rank;
        sched->ranks[segment->rank].failed_at = sched->now;
    }
    if (segment->is_backup) {
        sched->splits[blamed].failed_backups++;
    } else if (!request.restore &&
               ++sched->splits[blamed].failures == sched->config.most_attempts) {
        sched_end(sched, ACTION_GIVE_UP, blamed);
    }
    segment_drop(sched, request.segment);
}

void map_on_answer(scheduler *sched, const event *answer)
{
    rank_state *rank = &sched->ranks[answer->rank];
    if (rank->request_count == 0 || answer->request != rank->requests_answered) {
        return;
    }
    pending_map request = rank->requests[0];
    memmove(rank->requests, rank->requests + 1, --rank->request_count * sizeof *rank->requests);
    rank->requests_answered++;
    double seconds = sched->now - rank->busy_since;
    rank->busy_since = sched->now;
    if (sched->segments[request.segment].phase == SEGMENT_DROPPED) {
        return;
    }
    if (answer->kind == EVENT_MAP_FAILED) {
        on_failure(sched, request);
        return;
    }
    sched->last_progress = sched->now;
    record_pace(sched, rank, request, seconds);
    if (request.seal) {
        segment_on_sealed(sched, request.segment);
    }
}

void map_lose_rank(scheduler *sched, uint32_t rank)
{
    rank_state *state = &sched->ranks[rank];
    /* The answer to its first request may have died with it, so any of them may be the cause. */
    for (uint32_t i = 0; i < state->request_count; i++) {
        if (state->requests[i].split != SCHED_NONE) {
            sched->splits[state->requests[i].split].is_suspect = true;
        }
    }
    state->request_count = 0;
    sites_lose_rank(sched, rank);
    segments_lose_rank(sched, rank);
}

static bool is_late(const scheduler *sched, const rank_state *rank)
{
    if (rank->request_count == 0) {
        return false;
    }
    pending_map request = rank->requests[0];
    double elapsed = sched->now - rank->busy_since;
    if (request.split != SCHED_NONE) {
        return pace_is_late(&sched->map_pace, &rank->slowness, elapsed,
                            sched->config.weights[request.split]);
    }
    /* Backing up a seal or a restore means mapping all its splits again. */
    uint32_t members = sched->segments[request.segment].members;
    double redoing = sched->map_pace.usual_seconds * members / sched->live_ranks;
    const pace *usual = request.restore ? &sched->restore_pace : &sched->seal_pace;
    return elapsed > redoing && pace_is_late(usual, &rank->slowness, elapsed, members);
}

/* The ranks from `first` up to `end`. */
typedef struct rank_range {
    uint32_t first;
    uint32_t end;
} rank_range;

static bool is_idle(const scheduler *sched, uint32_t rank)
{
    const rank_state *state = &sched->ranks[rank];
    return rank_may_work(sched, rank) && state->request_count == 0 &&
           state->open_segment == SCHED_NONE && rank_receive_buffers_used(state) == 0;
}

/* Moves past the ranks that are busy, so that one pass serves all backups. */
static bool has_idle_rank(const scheduler *sched, rank_range *candidates)
{
    while (candidates->first < candidates->end && !is_idle(sched, candidates->first)) {
        candidates->first++;
    }
    return candidates->first < candidates->end;
}

static uint32_t find_idle_holder(const scheduler *sched, uint32_t split, rank_range candidates)
{
    for (uint32_t rank = candidates.first; rank < candidates.end; rank++) {
        if (is_idle(sched, rank) && rank_holds_split(sched, rank, split) &&
            !defers_retry(sched, rank, split)) {
            return rank;
        }
    }
    return SCHED_NONE;
}

/* A backup that is late itself makes way for another. */
static bool wants_backup(const scheduler *sched, const split_state *split)
{
    if (split->backup == SCHED_NONE) {
        return split->failed_backups < SCHED_MOST_ATTEMPTS;
    }
    const segment_state *backup = &sched->segments[split->backup];
    return split->late_backups + 1 < MOST_BACKUPS && backup->phase == SEGMENT_FILLING &&
           is_late(sched, &sched->ranks[backup->rank]);
}

/* The member after `split`, or the first after SCHED_NONE. Splits that are claimed in rising order
 * are slow to read in any other. */
static uint32_t next_to_back_up(const scheduler *sched, uint32_t owner, uint32_t split)
{
    if (sched->config.claim == NULL) {
        return split == SCHED_NONE ? sched->segments[owner].first_member
                                   : sched->splits[split].next_member;
    }
    while (++split < sched->config.splits && sched->splits[split].owner != owner) {
    }
    return split < sched->config.splits ? split : SCHED_NONE;
}

static void back_up_segment(scheduler *sched, uint32_t owner, rank_range *candidates)
{
    for (uint32_t split = next_to_back_up(sched, owner, SCHED_NONE);
         split != SCHED_NONE && has_idle_rank(sched, candidates);
         split = next_to_back_up(sched, owner, split)) {
        split_state *state = &sched->splits[split];
        uint32_t rank =
            wants_backup(sched, state) ? find_idle_holder(sched, split, *candidates) : SCHED_NONE;
        uint32_t segment = rank != SCHED_NONE ? segment_new(sched, rank) : SCHED_NONE;
        if (segment == SCHED_NONE) {
            continue;
        }
        if (state->backup != SCHED_NONE) {
            state->late_backups++;
            segment_drop(sched, state->backup);
        }
        sched->segments[segment].is_backup = true;
        sched->segments[segment].first_member = split;
        sched->segments[segment].members = 1;
        state->backup = segment;
        send_request(sched, rank, (pending_map){.segment = segment, .split = split, .seal = true});
    }
}

static void back_up_rank(scheduler *sched, const rank_state *late, rank_range *candidates)
{
    for (uint32_t i = 0; i < late->request_count; i++) {
        const segment_state *segment = &sched->segments[late->requests[i].segment];
        if (segment->phase == SEGMENT_FILLING && !segment->is_backup) {
            back_up_segment(sched, late->requests[i].segment, candidates);
        }
    }
}

/* An answer goes on where the last search ended, so all answers between two ticks cost one pass. */
void map_start_backups(scheduler *sched, uint32_t answered)
{
    rank_range candidates = {answered, answered + 1};
    if (answered == SCHED_NONE) {
        candidates = (rank_range){0, sched->config.ranks};
        sched->first_late_rank = 0;
    }
    while (sched->first_late_rank < sched->config.ranks && has_idle_rank(sched, &candidates)) {
        const rank_state *rank = &sched->ranks[sched->first_late_rank];
        if (is_late(sched, rank)) {
            back_up_rank(sched, rank, &candidates);
        }
        sched->first_late_rank += has_idle_rank(sched, &candidates);
    }
}
