#include "report/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

stage_span summary_stage(const run_summary *figures, size_t index)
{
    const event_log *log = figures->log;
    if (index == log->past_stage_count) {
        return (stage_span){log->stage, event_log_stage_figures(log), figures->seconds,
                            log->attempt_count, log->shuffled_bytes - log->stage.shuffled_before};
    }
    const past_stage *stage = &log->past_stages[index];
    const stage_entry *next = index + 1 < log->past_stage_count ? &stage[1].entry : &log->stage;
    return (stage_span){stage->entry, stage->figures, next->start, next->first_attempt,
                        next->shuffled_before - stage->entry.shuffled_before};
}

phrase summary_name_stage(const run_summary *figures, const stage_entry *stage)
{
    phrase name = humanize_stage(stage);
    if (name.text[0] == '\0') {
        snprintf(name.text, sizeof name.text, "%s", figures->log->job);
    }
    return name;
}

static void count_outcome(run_summary *figures, const attempt_entry *entry, double seconds)
{
    rank_summary *rank = &figures->ranks[entry->rank];
    rank->busy_seconds += seconds;
    if (entry->backup && entry->kind != ATTEMPT_SAMPLE) {
        rank->backups++;
        figures->backups++;
        figures->backups_finished += entry->ending == END_SUCCEEDED;
    }
    if (entry->ending == END_FAILED && entry->kind != ATTEMPT_RESTORE) {
        rank->failed++;
        figures->failed++;
        figures->failed_seconds += seconds;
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

static void count_stage(run_summary *figures, const stage_span *stage)
{
    double longest_map = 0;
    double longest_reduce = 0;
    for (size_t i = stage->entry.first_attempt; i < stage->end_attempt; i++) {
        const attempt_entry *entry = &figures->log->attempts[i];
        double seconds = fmax(fmin(summary_end_of(figures, entry), stage->end) - entry->start, 0);
        count_outcome(figures, entry, seconds);
        if (entry->kind == ATTEMPT_REDUCE) {
            count_work(&figures->reduce, entry, seconds, &longest_reduce);
        } else if (entry->kind != ATTEMPT_SAMPLE) {
            count_work(&figures->map, entry, seconds, &longest_map);
        }
    }
    figures->map.longest_seconds += longest_map;
    figures->reduce.longest_seconds += longest_reduce;
}

static bool measure_skew(run_summary *figures, const stage_span *stage, failure *why)
{
    skew_summary *skew = &figures->skew;
    skew->stage = stage->entry;
    skew->count = (uint32_t)stage->figures.partitions;
    skew->sizes = array_new(skew->count, sizeof *skew->sizes, why);
    bool *fed = array_new(skew->count, sizeof *fed, why);
    bool ok = skew->sizes != NULL && fed != NULL;
    double total = 0;
    for (size_t i = stage->entry.first_attempt; ok && i < stage->end_attempt; i++) {
        const attempt_entry *entry = &figures->log->attempts[i];
        if (entry->kind == ATTEMPT_REDUCE && !fed[entry->task] &&
            (entry->bytes > 0 || entry->ending == END_SUCCEEDED)) {
            fed[entry->task] = true;
            skew->fed++;
            skew->sizes[entry->task] = entry->bytes;
            skew->largest = entry->bytes > skew->sizes[skew->largest] ? entry->task : skew->largest;
            total += (double)entry->bytes;
        }
    }
    skew->mean = skew->fed > 0 ? total / skew->fed : 0;
    free(fed);
    return ok;
}

bool summary_make(run_summary *figures, const event_log *log, failure *why)
{
    bool ended = log->phase == PHASE_ENDED;
    *figures = (run_summary){.log = log,
                             .seconds = ended ? log->phase_since : event_log_now(log),
                             .sums = event_log_sum_stages(log),
                             .stage_count = log->past_stage_count + 1,
                             .ranks = array_new(log->rank_count, sizeof *figures->ranks, why)};
    if (figures->ranks == NULL) {
        return false;
    }
    memcpy(figures->phase_seconds, log->phase_seconds, sizeof log->phase_seconds);
    if (!ended) {
        figures->phase_seconds[log->phase] += figures->seconds - log->phase_since;
    }
    stage_span heaviest = summary_stage(figures, 0);
    for (size_t i = 0; i < figures->stage_count; i++) {
        stage_span stage = summary_stage(figures, i);
        count_stage(figures, &stage);
        heaviest = stage.shuffled_bytes > heaviest.shuffled_bytes ? stage : heaviest;
    }
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        figures->map_spilled_bytes += log->ranks[rank].spilled_bytes;
    }
    figures->workers =
        log->rank_count - (log->rank_count > 1 && figures->ranks[0].busy_seconds == 0);
    return measure_skew(figures, &heaviest, why);
}

void summary_release(run_summary *figures)
{
    free(figures->ranks);
    free(figures->skew.sizes);
}
