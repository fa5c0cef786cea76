/* Event logs of runs that never happened, written through the calls that the master uses. */
#ifndef TESTS_UNIT_REPORT_STORY_H
#define TESTS_UNIT_REPORT_STORY_H

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "report/event_log.h"

#define STORY_SPLIT_SIZE (64 * MIB)

/* Times are in seconds, and for one task or wave. Tasks vary by a fifth. */
typedef struct story {
    uint32_t ranks;
    uint32_t splits;
    uint32_t partitions;
    double plan;
    double map;
    double wait_for_order;
    double shuffle;
    double reduce;
    double commit;
    double slow_split;      /* how many times longer the last split takes, or 0 */
    double large_partition; /* how many times larger the last partition is, or 0 */
    bool spills;
    uint32_t lost_rank; /* or 0; its neighbours have a failure and a backup */
} story;

static inline void story_set_time(event_log *log, double seconds)
{
    log->started = clock_now() - seconds;
}

static inline uint32_t story_begin(event_log *log, attempt_entry entry, double at)
{
    failure why = {0};
    story_set_time(log, at);
    if (!event_log_add_attempt(log, entry, &why)) {
        abort();
    }
    return (uint32_t)log->attempt_count - 1;
}

static inline void story_end(event_log *log, uint32_t attempt, attempt_end ending, double at)
{
    story_set_time(log, at);
    event_log_end_attempt(log, attempt, ending, at);
}

static inline attempt_entry story_map_of(uint32_t split, uint32_t rank)
{
    return (attempt_entry){
        .kind = ATTEMPT_MAP, .rank = rank, .task = split, .bytes = STORY_SPLIT_SIZE};
}

static inline double story_luck(uint32_t task)
{
    return 0.9 + 0.2 * (double)((task * 2654435761U) >> 22) / 1024;
}

static inline void story_trouble(event_log *log, const story *told, double at)
{
    failure why = {0};
    story_begin(log, story_map_of(0, told->lost_rank), at * 0.6);
    story_set_time(log, at * 0.6 + told->map / 2);
    event_log_lose_rank(log, told->lost_rank, "was killed by signal 9", &why);
    uint32_t failed = story_begin(log, story_map_of(1, told->lost_rank / 2), at * 0.3);
    story_end(log, failed, END_FAILED, at * 0.3 + told->map);
    event_log_explain_failure(log, failed, "cannot read <input>: Input/output error");
    attempt_entry backup = story_map_of(2, told->lost_rank / 3);
    backup.backup = true;
    story_end(log, story_begin(log, backup, at - told->map), END_SUCCEEDED, at);
}

static inline double story_map(event_log *log, const story *told, double start)
{
    double end = start;
    story_set_time(log, start);
    event_log_enter(log, PHASE_MAP);
    for (uint32_t rank = 0; rank < told->ranks; rank++) {
        double at = start;
        bool is_lost = rank > 0 && rank == told->lost_rank;
        for (uint32_t split = rank; split < told->splits * (is_lost ? 0.6 : 1);
             split += told->ranks) {
            uint32_t attempt =
                story_begin(log, story_map_of(split, rank), at += told->wait_for_order);
            at += told->map * story_luck(split) *
                  (split + 1 == told->splits ? fmax(told->slow_split, 1) : 1);
            story_end(log, attempt, END_SUCCEEDED, at);
            event_log_add_spill(log, attempt,
                                told->spills && split % 3 == 0 ? 2 * STORY_SPLIT_SIZE : 0);
        }
        end = fmax(end, at);
    }
    if (told->lost_rank > 0) {
        story_trouble(log, told, end);
    }
    return end;
}

static inline double story_reduce_one(event_log *log, const story *told, uint32_t partition,
                                      double at)
{
    double scale = story_luck(partition) *
                   (partition + 1 == told->partitions ? fmax(told->large_partition, 1) : 1);
    uint32_t rank = partition % told->ranks;
    attempt_entry entry = {.kind = ATTEMPT_REDUCE,
                           .rank = rank > 0 && rank == told->lost_rank ? 0 : rank,
                           .task = partition,
                           .bytes =
                               (uint64_t)(scale * (double)log->expected_bytes / told->partitions)};
    uint32_t attempt = story_begin(log, entry, at);
    buffer sources = {0};
    for (uint32_t row = 0; row < event_log_matrix_side(log); row++) {
        buffer_put_u64(&sources, entry.bytes / event_log_matrix_side(log));
    }
    /* A wave's time counts once, however many receive in it. */
    story_set_time(log, at + (rank == 0 ? told->shuffle : 0));
    event_log_add_shuffle(log, entry.bytes / told->ranks * told->ranks);
    event_log_add_traffic(log, entry.rank, buffer_bytes(&sources));
    buffer_free(&sources);
    double end = at + told->shuffle + told->reduce * scale;
    story_set_time(log, end);
    event_log_end_attempt(log, attempt, END_SUCCEEDED, told->reduce * scale);
    log->partitions_committed++;
    return end;
}

/* One stage, from `start`. Returns when it ended. */
static inline double story_stage(event_log *log, const story *told, double start)
{
    log->splits = told->splits;
    log->partitions = told->partitions;
    log->expected_bytes = told->splits * STORY_SPLIT_SIZE;
    double end = story_map(log, told, start + told->plan);
    story_set_time(log, end);
    event_log_enter(log, PHASE_REDUCE);
    for (uint32_t first = 0; first < told->partitions; first += told->ranks) {
        double wave_start = end;
        log->waves++;
        for (uint32_t each = first; each < min_u64(first + told->ranks, told->partitions); each++) {
            end = fmax(end, story_reduce_one(log, told, each, wave_start));
        }
    }
    story_set_time(log, end);
    return end;
}

static inline void story_open(event_log *log, const story *told)
{
    failure why = {0};
    *log = (event_log){.node_count = (uint32_t)divide_up(told->ranks, 32),
                       .memory = GIB,
                       .input_files = 8,
                       .input_bytes = told->splits * STORY_SPLIT_SIZE,
                       .split_size = STORY_SPLIT_SIZE};
    if (!event_log_init(log, "story", told->ranks, &why)) {
        abort();
    }
}

static inline void story_tell(event_log *log, const story *told)
{
    story_open(log, told);
    double end = story_stage(log, told, 0);
    event_log_enter(log, PHASE_COMMIT);
    story_set_time(log, end + told->commit);
    event_log_enter(log, PHASE_ENDED);
}

#endif
