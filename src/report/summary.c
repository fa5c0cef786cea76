#include "report/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

stage_span summary_stage(const run_summary *summary, size_t index)
{
    const event_log *log = summary->log;
    if (index == log->past_stage_count) {
        return (stage_span){log->stage, event_log_stage_figures(log), summary->seconds,
                            log->attempt_count, log->shuffled_bytes - log->stage.shuffled_before};
    }
    const past_stage *stage = &log->past_stages[index];
    const stage_entry *next = index + 1 < log->past_stage_count ? &stage[1].entry : &log->stage;
    return (stage_span){stage->entry, stage->figures, next->start, next->first_attempt,
                        next->shuffled_before - stage->entry.shuffled_before};
}

phrase summary_name_stage(const run_summary *summary, const stage_entry *stage)
{
    phrase name = humanize_stage(stage);
    if (name.text[0] == '\0') {
        snprintf(name.text, sizeof name.text, "%s", summary->log->job);
    }
    return name;
}

static void count_outcome(run_summary *summary, const attempt_entry *entry, double seconds)
{
    rank_summary *rank = &summary->ranks[entry->rank];
    rank->busy_seconds += seconds;
    if (entry->backup && entry->kind != ATTEMPT_SAMPLE) {
        rank->backups++;
        summary->backups++;
        summary->backups_finished += entry->ending == END_SUCCEEDED;
    }
    if (entry->ending == END_FAILED && entry->kind != ATTEMPT_RESTORE) {
        rank->failed++;
        summary->failed++;
        summary->failed_seconds += seconds;
    }
    rank->dropped += entry->ending == END_DROPPED && !entry->backup;
    if (entry->kind == ATTEMPT_MAP &&
        (entry->ending == END_SUCCEEDED || entry->ending == END_DROPPED)) {
        rank->map_seconds += seconds;
        rank->map_bytes += entry->bytes;
    }
}

static void count_work(work_summary *work, const attempt_entry *entry, double seconds,
                       double *longest)
{
    bool is_useful =
        !entry->backup && (entry->ending == END_SUCCEEDED || entry->ending == END_NOT_YET);
    work->attempts += entry->kind == ATTEMPT_MAP || entry->kind == ATTEMPT_REDUCE;
    work->busy_seconds += seconds;
    work->useful_seconds += is_useful ? seconds : 0;
    *longest = fmax(*longest, seconds);
}

static void count_stage(run_summary *summary, const stage_span *stage)
{
    double longest_map = 0;
    double longest_reduce = 0;
    for (size_t i = stage->entry.first_attempt; i < stage->end_attempt; i++) {
        const attempt_entry *entry = &summary->log->attempts[i];
        double seconds = fmax(fmin(summary_end_of(summary, entry), stage->end) - entry->start, 0);
        count_outcome(summary, entry, seconds);
        if (entry->kind == ATTEMPT_REDUCE) {
            count_work(&summary->reduce, entry, seconds, &longest_reduce);
        } else if (entry->kind != ATTEMPT_SAMPLE) {
            count_work(&summary->map, entry, seconds, &longest_map);
        }
    }
    summary->map.longest_seconds += longest_map;
    summary->reduce.longest_seconds += longest_reduce;
}

static bool measure_skew(run_summary *summary, const stage_span *stage, failure *why)
{
    skew_summary *skew = &summary->skew;
    skew->stage = stage->entry;
    skew->count = (uint32_t)stage->figures.partitions;
    skew->sizes = array_new(skew->count, sizeof *skew->sizes, why);
    bool *received = array_new(skew->count, sizeof *received, why);
    bool ok = skew->sizes != NULL && received != NULL;
    double total = 0;
    for (size_t i = stage->entry.first_attempt; ok && i < stage->end_attempt; i++) {
        const attempt_entry *entry = &summary->log->attempts[i];
        if (entry->kind == ATTEMPT_REDUCE && !received[entry->task] &&
            (entry->bytes > 0 || entry->ending == END_SUCCEEDED)) {
            received[entry->task] = true;
            skew->received++;
            skew->sizes[entry->task] = entry->bytes;
            skew->largest = entry->bytes > skew->sizes[skew->largest] ? entry->task : skew->largest;
            total += (double)entry->bytes;
        }
    }
    skew->mean = skew->received > 0 ? total / skew->received : 0;
    free(received);
    return ok;
}

bool summary_make(run_summary *summary, const event_log *log, failure *why)
{
    bool ended = log->phase == PHASE_ENDED;
    *summary = (run_summary){.log = log,
                             .seconds = ended ? log->phase_since : event_log_now(log),
                             .sums = event_log_sum_stages(log),
                             .stage_count = log->past_stage_count + 1,
                             .ranks = array_new(log->rank_count, sizeof *summary->ranks, why)};
    if (summary->ranks == NULL) {
        return false;
    }
    memcpy(summary->phase_seconds, log->phase_seconds, sizeof log->phase_seconds);
    if (!ended) {
        summary->phase_seconds[log->phase] += summary->seconds - log->phase_since;
    }
    summary->map.attempts = log->forgotten_attempts;
    stage_span heaviest = summary_stage(summary, 0);
    for (size_t i = 0; i < summary->stage_count; i++) {
        stage_span stage = summary_stage(summary, i);
        count_stage(summary, &stage);
        heaviest = stage.shuffled_bytes > heaviest.shuffled_bytes ? stage : heaviest;
    }
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        summary->map_spilled_bytes += log->ranks[rank].spilled_bytes;
    }
    summary->workers =
        log->rank_count - (log->rank_count > 1 && summary->ranks[0].busy_seconds == 0);
    return measure_skew(summary, &heaviest, why);
}

void summary_release(run_summary *summary)
{
    free(summary->ranks);
    free(summary->skew.sizes);
}
