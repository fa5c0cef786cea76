/* Which rank reduces which partition, in which wave, and whose part counts. */
#include "sched/state.h"

void reduce_push_idle(scheduler *sched, uint32_t partition, bool at_front)
{
    const uint32_t *pins = sched->config.pins;
    bool is_pinned = pins != NULL && !sched->ranks[pins[partition]].lost;
    queue_push(is_pinned ? &sched->ranks[pins[partition]].pinned_partitions
                         : &sched->idle_partitions,
               sched->next_idle_partition, partition, at_front);
    sched->idle_partition_count++;
}

static reduce_attempt *find_attempt(rank_state *rank, uint32_t id)
{
    for (uint32_t i = 0; i < rank->attempt_count; i++) {
        if (rank->attempts[i].id == id) {
            return &rank->attempts[i];
        }
    }
    return NULL;
}

/* The attempt that its compute thread is on, or will be on next. */
static const reduce_attempt *current_attempt(const rank_state *rank)
{
    for (uint32_t i = 0; i < rank->attempt_count; i++) {
        if (rank->attempts[i].phase != ATTEMPT_SYNCING) {
            return &rank->attempts[i];
        }
    }
    return NULL;
}

static double running_time(const scheduler *sched, const rank_state *rank,
                           const reduce_attempt *attempt)
{
    bool waited = attempt->phase == ATTEMPT_REDUCING && rank->busy_since > attempt->since;
    return sched->now - (waited ? rank->busy_since : attempt->since);
}

/* An attempt that waits behind a late one is late too. */
static bool is_late(const scheduler *sched, const rank_state *rank, const reduce_attempt *attempt)
{
    const lag none = {0};
    if (attempt->phase == ATTEMPT_SYNCING) {
        /* A disk that all share is slow for all, and writing a part twice would not help. */
        return pace_is_late(&sched->sync_pace, &none, running_time(sched, rank, attempt) / 2,
                            attempt->bytes);
    }
    const reduce_attempt *current = current_attempt(rank);
    return attempt->phase == ATTEMPT_REDUCING &&
           pace_is_late(&sched->reduce_pace, &rank->slowness, running_time(sched, rank, current),
                        current->bytes);
}

/* Only the newest attempt counts: the others were late before it. */
static bool wants_backup(const scheduler *sched, uint32_t rank, const reduce_attempt *attempt)
{
    const partition_state *partition = &sched->partitions[attempt->partition];
    return !partition->committed && partition->running <= MOST_BACKUPS &&
           partition->failures < sched->config.most_attempts &&
           partition->runners[partition->running - 1] == rank &&
           is_late(sched, &sched->ranks[rank], attempt);
}

/* Goes on from the rank `*from`. */
static uint32_t find_late_partition(const scheduler *sched, uint32_t *from)
{
    for (; sched->config.backups && sched->config.pins == NULL && *from < sched->config.ranks;
         (*from)++) {
        const rank_state *rank = &sched->ranks[*from];
        for (uint32_t i = 0; i < rank->attempt_count; i++) {
            if (wants_backup(sched, *from, &rank->attempts[i])) {
                return rank->attempts[i].partition;
            }
        }
    }
    return SCHED_NONE;
}

static bool defers_retry(const scheduler *sched, uint32_t rank, uint32_t partition)
{
    return sched->partitions[partition].failed_on == rank &&
           rank_defers_retry(sched, rank, &sched->reduce_pace, sched->live_ranks);
}

static bool has_free_receive_buffer(const scheduler *sched, uint32_t rank, uint32_t used)
{
    const rank_state *state = &sched->ranks[rank];
    return rank_may_work(sched, rank) && state->request_count == 0 &&
           state->attempt_count < MOST_ATTEMPTS_ON_RANK && rank_receive_buffers_used(state) == used;
}

static void assign(scheduler *sched, uint32_t rank, uint32_t partition, bool backup)
{
    rank_state *state = &sched->ranks[rank];
    uint32_t id = sched->attempts_made++;
    state->attempts[state->attempt_count++] =
        (reduce_attempt){.id = id, .partition = partition, .since = sched->now};
    state->in_wave = true;
    sched->partitions[partition].runners[sched->partitions[partition].running++] = rank;
    sched_act(sched,
              (action){
                  .kind = ACTION_ASSIGN,
                  .rank = rank,
                  .task = partition,
                  .attempt = id,
                  .isolate = sched->config.isolate_all || sched->partitions[partition].is_suspect,
                  .backup = backup,
              });
}

/* All ranks wait for a wave, so assigning to one that is persistently slow costs more than it
 * gives. */
static bool is_too_slow_to_assign(const scheduler *sched, uint32_t rank)
{
    enum {
        PERSISTENT_TASKS = 4
    };
    bool persistent = sched->ranks[rank].slowness.tasks >= PERSISTENT_TASKS;
    return rank_is_too_slow(sched, rank, &sched->reduce_pace,
                            persistent ? 0 : sched->idle_partition_count);
}

/* A second receive buffer lets the shuffle overlap the reduce. */
static bool takes_idle_partition(const scheduler *sched, uint32_t rank, uint32_t used)
{
    const rank_state *state = &sched->ranks[rank];
    if (state->in_wave || used == SCHED_RECEIVE_BUFFERS ||
        !has_free_receive_buffer(sched, rank, used)) {
        return false;
    }
    if (state->pinned_partitions.first != SCHED_NONE) {
        return true;
    }
    if (sched->idle_partitions.first == SCHED_NONE ||
        defers_retry(sched, rank, sched->idle_partitions.first) ||
        is_too_slow_to_assign(sched, rank)) {
        return false;
    }
    return used == 0 || (!lag_is_significant(&state->slowness) &&
                         sched->idle_partition_count >= sched->live_ranks &&
                         !sched->partitions[current_attempt(state)->partition].committed);
}

/* Assigns partitions to the ranks that use so many receive buffers. */
static void assign_idle_partitions(scheduler *sched, uint32_t used)
{
    for (uint32_t rank = 0; rank < sched->config.ranks && sched->idle_partition_count > 0; rank++) {
        if (takes_idle_partition(sched, rank, used)) {
            task_queue *pinned = &sched->ranks[rank].pinned_partitions;
            task_queue *idle = pinned->first != SCHED_NONE ? pinned : &sched->idle_partitions;
            sched->idle_partition_count--;
            assign(sched, rank, queue_pop(idle, sched->next_idle_partition), false);
        }
    }
}

static void assign_backups(scheduler *sched)
{
    uint32_t late_rank = 0;
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        if (!has_free_receive_buffer(sched, rank, 0) || sched->ranks[rank].attempt_count > 0) {
            continue;
        }
        uint32_t late = find_late_partition(sched, &late_rank);
        if (late == SCHED_NONE) {
            break;
        }
        if (!defers_retry(sched, rank, late)) {
            assign(sched, rank, late, true);
        }
    }
}

static bool needs_map_output(const scheduler *sched, bool with_backups)
{
    uint32_t late_rank = 0;
    return sched->idle_partition_count > 0 ||
           (with_backups && find_late_partition(sched, &late_rank) != SCHED_NONE);
}

/* Every rank takes part in a wave, however few receive in it. So a wave waits a while for an eighth
 * of the ranks, which keeps the master's messages in proportion to the partitions. */
static bool has_few_takers(const scheduler *sched)
{
    const double longest_wait = 1;
    uint32_t wanted = sched->live_ranks / 8;
    wanted = wanted < sched->idle_partition_count ? wanted : sched->idle_partition_count;
    if (wanted <= 1 || sched->now - sched->wave_started >= longest_wait) {
        return false;
    }
    for (uint32_t rank = 0; rank < sched->config.ranks && wanted > 0; rank++) {
        wanted -= takes_idle_partition(sched, rank, rank_receive_buffers_used(&sched->ranks[rank]));
    }
    return wanted > 0;
}

void reduce_start_wave(scheduler *sched, uint32_t answered)
{
    bool everyone = answered == SCHED_NONE;
    if (sched->ranks_in_wave > 0 || sched->stopping) {
        return;
    }
    if (sched->output_lost && needs_map_output(sched, everyone)) {
        segments_redo_lost_output(sched);
    }
    if (sched->output_lost || sched->accepted_splits < sched->config.splits) {
        sched->none_to_assign = false;
        return;
    }
    if (!everyone && sched->none_to_assign &&
        !takes_idle_partition(sched, answered,
                              rank_receive_buffers_used(&sched->ranks[answered]))) {
        return;
    }
    if (everyone || !sched->waits_for_takers) {
        sched->waits_for_takers = has_few_takers(sched);
    }
    if (sched->waits_for_takers) {
        return;
    }
    uint32_t attempts_before = sched->attempts_made;
    for (uint32_t used = 0; used < SCHED_RECEIVE_BUFFERS; used++) {
        assign_idle_partitions(sched, used);
    }
    if (everyone) {
        assign_backups(sched);
    }
    sched->none_to_assign = sched->attempts_made == attempts_before;
    if (sched->none_to_assign) {
        return;
    }
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        sched->ranks[rank].in_wave = !sched->ranks[rank].lost;
    }
    sched->ranks_in_wave = sched->live_ranks;
    sched->wave_started = sched->now;
    sched_act(sched, (action){.kind = ACTION_WAVE, .wave = ++sched->wave});
}

static void remove_runner(partition_state *partition, uint32_t rank)
{
    uint8_t kept = 0;
    for (uint8_t i = 0; i < partition->running; i++) {
        if (partition->runners[i] != rank) {
            partition->runners[kept++] = partition->runners[i];
        }
    }
    partition->running = kept;
}

static void end_attempt(scheduler *sched, uint32_t rank, reduce_attempt *attempt)
{
    rank_state *state = &sched->ranks[rank];
    uint32_t number = attempt->partition;
    if (attempt == current_attempt(state)) {
        state->busy_since = sched->now;
    }
    state->attempt_count--;
    memmove(attempt, attempt + 1,
            (size_t)(state->attempts + state->attempt_count - attempt) * sizeof *attempt);
    partition_state *partition = &sched->partitions[number];
    remove_runner(partition, rank);
    if (partition->running == 0 && !partition->committed) {
        reduce_push_idle(sched, number, true);
    }
}

static void commit(scheduler *sched, uint32_t winner, const reduce_attempt *attempt)
{
    partition_state *partition = &sched->partitions[attempt->partition];
    partition->committed = true;
    sched->committed_partitions++;
    sched_act(sched, (action){.kind = ACTION_COMMIT,
                              .rank = winner,
                              .task = attempt->partition,
                              .attempt = attempt->id});
    for (uint8_t i = 0; i < partition->running; i++) {
        uint32_t rank = partition->runners[i];
        const rank_state *state = &sched->ranks[rank];
        for (const reduce_attempt *other = state->attempts;
             other < state->attempts + state->attempt_count; other++) {
            if (other->partition == attempt->partition && other != attempt) {
                sched_act(sched,
                          (action){.kind = ACTION_CANCEL, .rank = rank, .attempt = other->id});
            }
        }
    }
}

static void on_failure(scheduler *sched, uint32_t rank, uint32_t number)
{
    partition_state *partition = &sched->partitions[number];
    partition->failed_on = rank;
    sched->ranks[rank].failed_at = sched->now;
    if (++partition->failures >= sched->config.most_attempts && partition->running == 1) {
        sched_end(sched, ACTION_GIVE_UP, number);
    }
}

static void on_wave_ended(scheduler *sched, rank_state *rank, const event *happened)
{
    if (rank->in_wave && happened->wave == sched->wave) {
        rank->in_wave = false;
        sched->ranks_in_wave--;
    }
    reduce_attempt *attempt = find_attempt(rank, happened->attempt);
    if (attempt != NULL && attempt->phase == ATTEMPT_RECEIVING) {
        attempt->phase = ATTEMPT_REDUCING;
        attempt->bytes = happened->bytes;
        attempt->since = sched->now;
    }
}

static void on_reduced(scheduler *sched, rank_state *rank, reduce_attempt *attempt)
{
    if (attempt->phase == ATTEMPT_REDUCING) {
        pace_record(&sched->reduce_pace, &rank->slowness, running_time(sched, rank, attempt),
                    attempt->bytes);
        attempt->phase = ATTEMPT_SYNCING;
        attempt->since = rank->busy_since = sched->last_progress = sched->now;
    }
}

void reduce_on_event(scheduler *sched, const event *happened)
{
    rank_state *rank = &sched->ranks[happened->rank];
    if (happened->kind == EVENT_WAVE_ENDED) {
        on_wave_ended(sched, rank, happened);
        return;
    }
    reduce_attempt *attempt = find_attempt(rank, happened->attempt);
    if (attempt == NULL) {
        return;
    }
    if (happened->kind == EVENT_REDUCED) {
        on_reduced(sched, rank, attempt);
        return;
    }
    partition_state *partition = &sched->partitions[attempt->partition];
    if (happened->kind == EVENT_PART_SAVED && !partition->committed) {
        lag ignored = {0};
        pace_record(&sched->sync_pace, &ignored, sched->now - attempt->since, attempt->bytes);
        commit(sched, happened->rank, attempt);
    } else if (happened->kind == EVENT_REDUCE_FAILED && !partition->committed) {
        on_failure(sched, happened->rank, attempt->partition);
    }
    end_attempt(sched, happened->rank, attempt);
}

/* The wave cannot end without the lost rank. Each survivor gives it up, and says so of the attempt
 * that it was receiving. */
void reduce_lose_rank(scheduler *sched, uint32_t rank)
{
    rank_state *state = &sched->ranks[rank];
    while (state->attempt_count > 0) {
        sched->partitions[state->attempts[0].partition].is_suspect |=
            state->attempts[0].phase != ATTEMPT_SYNCING;
        end_attempt(sched, rank, &state->attempts[0]);
    }
    while (state->pinned_partitions.first != SCHED_NONE) {
        sched->idle_partition_count--;
        reduce_push_idle(sched, queue_pop(&state->pinned_partitions, sched->next_idle_partition),
                         false);
    }
    for (uint32_t other = 0; other < sched->config.ranks; other++) {
        sched->ranks[other].in_wave = false;
    }
    sched->ranks_in_wave = 0;
}
