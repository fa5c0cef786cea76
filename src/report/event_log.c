#include "report/event_log.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

const char *const phase_names[PHASE_ENDED] = {"plan", "sample", "map", "reduce", "commit"};

bool event_log_init(event_log *log, const char *job, uint32_t ranks, failure *why)
{
    log->job = job;
    log->started = clock_now();
    log->ranks = array_new(ranks, sizeof *log->ranks, why);
    log->rank_count = log->ranks != NULL ? ranks : 0;
    return log->ranks != NULL;
}

void event_log_release(event_log *log)
{
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        free(log->ranks[rank].host);
        free(log->ranks[rank].loss);
    }
    free(log->ranks);
    free(log->attempts);
    free(log->changes);
    free(log->past_stages);
    free(log->done.mapped_by);
    string_list_free(&log->failure_messages);
    counters_free(&log->totals);
    string_list_free(&log->skipped_files);
    string_list_free(&log->skipped_records);
}

double event_log_now(const event_log *log)
{
    return clock_now() - log->started;
}

void event_log_enter(event_log *log, run_phase phase)
{
    if (phase != log->phase && log->phase != PHASE_ENDED) {
        double now = event_log_now(log);
        log->phase_seconds[log->phase] += now - log->phase_since;
        log->phase = phase;
        log->phase_since = now;
        /* Without memory, only the report lacks it. */
        (void)ARRAY_APPEND(log->changes, log->change_count, log->change_capacity,
                           ((phase_change){phase, now}), &(failure){0});
    }
}

stage_figures event_log_stage_figures(const event_log *log)
{
    return (stage_figures){log->splits,         log->partitions,
                           log->splits_resumed, log->partitions_resumed,
                           log->expected_bytes, log->rows};
}

stage_figures event_log_sum_stages(const event_log *log)
{
    stage_figures sums = log->past_sums;
    sums.splits += log->splits;
    sums.partitions += log->partitions;
    sums.splits_resumed += log->splits_resumed;
    sums.partitions_resumed += log->partitions_resumed;
    sums.expected_bytes += log->expected_bytes;
    row_counts_add(&sums.rows, &log->rows);
    return sums;
}

void event_log_begin_stage(event_log *log, const char *name, uint32_t round)
{
    bool is_first = log->partitions == 0 && log->attempt_count == 0 && log->past_stage_count == 0;
    if (log->partitions > 0 || log->attempt_count > log->stage.first_attempt) {
        past_stage ended = {log->stage, event_log_stage_figures(log)};
        /* Without memory, only the list of stages lacks it. */
        (void)ARRAY_APPEND(log->past_stages, log->past_stage_count, log->past_stage_capacity, ended,
                           &(failure){0});
        log->past_sums = event_log_sum_stages(log);
    }
    event_log_enter(log, PHASE_PLAN);
    log->stage = (stage_entry){.round = round,
                               .start = is_first ? 0 : event_log_now(log),
                               .first_attempt = log->attempt_count,
                               .shuffled_before = log->shuffled_bytes};
    memcpy(log->stage.phase_seconds_before, log->phase_seconds, sizeof log->phase_seconds);
    snprintf(log->stage.name, sizeof log->stage.name, "%s", name != NULL ? name : "");
    free(log->done.mapped_by);
    log->done = (stage_progress){0};
    log->rows = (row_counts){0};
    log->splits = log->splits_resumed = 0;
    log->partitions = log->partitions_resumed = log->partitions_committed = 0;
    log->expected_bytes = log->output_rows = log->output_bytes = 0;
}

void event_log_start_over(event_log *log)
{
    for (size_t i = log->farm.noun != NULL ? log->stage.first_attempt : 0; i < log->attempt_count;
         i++) {
        attempt_entry *entry = &log->attempts[i];
        if (entry->ending == END_NOT_YET) {
            entry->end = event_log_now(log);
            entry->ending = END_DROPPED;
        } else if (entry->ending == END_SUCCEEDED && entry->kind != ATTEMPT_SAMPLE) {
            entry->ending = END_DROPPED;
        }
    }
    free(log->done.mapped_by);
    log->done = (stage_progress){0};
    log->splits_resumed = 0;
}

void event_log_next_batch(event_log *log, size_t most)
{
    free(log->done.mapped_by);
    log->done.mapped_by = NULL;
    if (log->attempt_count > most) {
        log->forgotten_attempts += log->attempt_count;
        log->attempt_count = 0;
        string_list_free(&log->failure_messages);
    }
}

static void set_mapped_by(event_log *log, const attempt_entry *entry, uint32_t holder)
{
    stage_progress *done = &log->done;
    if (done->mapped_by[entry->task] != 0) {
        done->splits_mapped--;
        done->bytes_mapped -= entry->bytes;
    }
    done->mapped_by[entry->task] = holder;
    if (holder != 0) {
        done->splits_mapped++;
        done->bytes_mapped += entry->bytes;
    }
}

static bool begin_map(event_log *log, const attempt_entry *entry, failure *why)
{
    if (log->done.mapped_by == NULL) {
        uint32_t splits = log->farm.is_running ? log->farm.batch : log->splits;
        log->done.mapped_by = array_new(splits, sizeof *log->done.mapped_by, why);
    }
    if (log->done.mapped_by != NULL && !entry->backup) {
        set_mapped_by(log, entry, 0);
    }
    return log->done.mapped_by != NULL;
}

bool event_log_add_attempt(event_log *log, attempt_entry entry, failure *why)
{
    entry.start = event_log_now(log);
    if (!ARRAY_APPEND(log->attempts, log->attempt_count, log->attempt_capacity, entry, why)) {
        return false;
    }
    if (entry.kind == ATTEMPT_REDUCE) {
        log->shuffle_since = entry.start;
    }
    return entry.kind != ATTEMPT_MAP || begin_map(log, &entry, why);
}

static void count_success(event_log *log, const attempt_entry *entry)
{
    log->done.last_success = entry->end;
    if (entry->kind == ATTEMPT_SAMPLE) {
        log->done.splits_sampled++;
    } else if (entry->kind == ATTEMPT_REDUCE) {
        log->done.bytes_reduced += entry->bytes;
    } else if (entry->kind == ATTEMPT_MAP && log->done.mapped_by[entry->task] == 0) {
        set_mapped_by(log, entry, entry->rank + 1);
    }
}

void event_log_end_attempt(event_log *log, uint32_t attempt, attempt_end ending, double seconds)
{
    attempt_entry *entry = &log->attempts[attempt];
    if (entry->ending == END_NOT_YET) {
        entry->end = event_log_now(log);
        entry->start = entry->end - seconds > entry->start ? entry->end - seconds : entry->start;
        if (ending == END_SUCCEEDED && attempt >= log->stage.first_attempt) {
            count_success(log, entry);
        }
    }
    entry->ending = ending;
}

void event_log_explain_failure(event_log *log, uint32_t attempt, const char *message)
{
    failure ignored = {0}; /* only the report lacks it */
    size_t kept = log->failure_messages.count;
    if (log->attempts[attempt].ending == END_FAILED && kept < MOST_FAILURES_KEPT &&
        string_list_add(&log->failure_messages, message, &ignored)) {
        log->failed_attempts[kept] = attempt;
    }
}

void event_log_add_spill(event_log *log, uint32_t attempt, uint64_t bytes)
{
    attempt_entry *entry = &log->attempts[attempt];
    entry->spilled = bytes > 0;
    log->ranks[entry->rank].spilled_bytes += bytes;
    log->spilled_bytes += bytes;
}

bool event_log_lose_rank(event_log *log, uint32_t rank, const char *cause, failure *why)
{
    double now = event_log_now(log);
    for (size_t i = 0; i < log->attempt_count; i++) {
        attempt_entry *entry = &log->attempts[i];
        if (entry->rank == rank && entry->ending == END_NOT_YET) {
            entry->ending = END_LOST;
            entry->end = now;
        }
        if (entry->kind == ATTEMPT_MAP && i >= log->stage.first_attempt && !log->farm.is_running &&
            log->done.mapped_by != NULL && log->done.mapped_by[entry->task] == rank + 1) {
            set_mapped_by(log, entry, 0);
        }
    }
    log->ranks_lost++;
    log->ranks[rank].lost_at = now;
    log->ranks[rank].loss = string_copy(cause, why);
    return log->ranks[rank].loss != NULL;
}

uint32_t event_log_matrix_side(const event_log *log)
{
    return (uint32_t)min_u64(log->rank_count, MATRIX_SIDE);
}

void event_log_add_shuffle(event_log *log, uint64_t bytes)
{
    double now = event_log_now(log);
    log->shuffle_seconds += now - log->shuffle_since;
    log->shuffle_since = now;
    log->shuffled_bytes += bytes;
}

void event_log_add_traffic(event_log *log, uint32_t receiver, mr_bytes sources)
{
    cursor in = cursor_over(sources);
    uint32_t side = event_log_matrix_side(log);
    for (uint32_t row = 0; row < side; row++) {
        log->matrix[row][(uint64_t)receiver * side / log->rank_count] += cursor_u64(&in);
    }
}
