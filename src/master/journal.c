#include "master/journal.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

const char *const phase_names[PHASE_ENDED] = {"plan", "sample", "map", "reduce", "commit"};

bool journal_init(journal *log, const char *job, uint32_t ranks, failure *why)
{
    log->job = job;
    log->started = clock_now();
    log->ranks = array_new(ranks, sizeof *log->ranks, why);
    log->rank_count = log->ranks != NULL ? ranks : 0;
    return log->ranks != NULL;
}

void journal_release(journal *log)
{
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        free(log->ranks[rank].host);
        free(log->ranks[rank].loss);
    }
    free(log->ranks);
    free(log->attempts);
    counters_free(&log->totals);
    string_list_free(&log->skipped_files);
    string_list_free(&log->skipped_records);
}

double journal_now(const journal *log)
{
    return clock_now() - log->started;
}

void journal_enter(journal *log, run_phase phase)
{
    if (phase != log->phase && log->phase != PHASE_ENDED) {
        double now = journal_now(log);
        log->phase_seconds[log->phase] += now - log->phase_since;
        log->phase = phase;
        log->phase_since = now;
    }
}

bool journal_add_attempt(journal *log, attempt_entry entry, failure *why)
{
    attempt_entry *attempts = array_grow(log->attempts, &log->attempt_capacity,
                                         log->attempt_count + 1, sizeof *attempts, why);
    if (attempts == NULL) {
        return false;
    }
    entry.start = journal_now(log);
    log->attempts = attempts;
    attempts[log->attempt_count++] = entry;
    return true;
}

void journal_end_attempt(journal *log, uint32_t attempt, attempt_end ending, double seconds)
{
    attempt_entry *entry = &log->attempts[attempt];
    if (entry->ending == END_NOT_YET) {
        entry->end = journal_now(log);
        entry->start = entry->end - seconds > entry->start ? entry->end - seconds : entry->start;
    }
    entry->ending = ending;
}

bool journal_lose_rank(journal *log, uint32_t rank, const char *cause, failure *why)
{
    double now = journal_now(log);
    for (size_t i = 0; i < log->attempt_count; i++) {
        attempt_entry *entry = &log->attempts[i];
        if (entry->rank == rank && entry->ending == END_NOT_YET) {
            entry->ending = END_LOST;
            entry->end = now;
        }
    }
    log->ranks_lost++;
    log->ranks[rank].lost_at = now;
    log->ranks[rank].loss = string_copy(cause, why);
    return log->ranks[rank].loss != NULL;
}

static size_t cell_of(const journal *log, uint32_t rank)
{
    return (uint64_t)rank * min_u64(log->rank_count, MATRIX_SIDE) / log->rank_count;
}

void journal_add_shuffle(journal *log, uint32_t receiver, mr_bytes sources)
{
    cursor in = cursor_over(sources);
    for (uint32_t sender = 0; sender < log->rank_count && in.rest.size > 0; sender++) {
        uint64_t bytes = cursor_u64(&in);
        log->matrix[cell_of(log, sender)][cell_of(log, receiver)] += bytes;
        log->shuffled_bytes += bytes;
    }
}
