#include "master/state.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "report/humanize.h"

/* The job must have finished nothing for this long, and for so many times a task's usual time. */
#define LEAST_WAIT 10.0
#define LATE_FACTOR 5.0
/* Where no task of the kind has ended, so that there is no usual time. */
#define LEAST_WAIT_ALONE 60.0
#define CHECK_SECONDS 1.0
#define SPLITS_TO_SHARE 8
#define LEAST_IDLE_SECONDS 1.5

/* An attempt that lost its race may run on, but nobody waits for it. */
static bool is_awaited(const master *self, const attempt_entry *entry)
{
    const event_log *log = &self->log;
    if (entry->ending != END_NOT_YET || entry->task == SCHED_NONE || entry->kind == ATTEMPT_SEAL ||
        entry->kind == ATTEMPT_RESTORE ||
        (entry->kind == ATTEMPT_SAMPLE) != (self->pass.is_sample && !self->farm.is_running)) {
        return false;
    }
    for (size_t i = log->stage.first_attempt; i < log->attempt_count; i++) {
        const attempt_entry *other = &log->attempts[i];
        if (other->kind == entry->kind && other->task == entry->task &&
            other->ending == END_SUCCEEDED && other->end > entry->start) {
            return false;
        }
    }
    return true;
}

static const attempt_entry *oldest_awaited(const master *self)
{
    for (size_t i = self->log.stage.first_attempt; i < self->log.attempt_count; i++) {
        if (is_awaited(self, &self->log.attempts[i])) {
            return &self->log.attempts[i];
        }
    }
    return NULL;
}

/* Negative if none has succeeded. */
static double mean_seconds(const event_log *log, attempt_kind kind)
{
    double sum = 0;
    size_t count = 0;
    for (size_t i = log->stage.first_attempt; i < log->attempt_count; i++) {
        const attempt_entry *entry = &log->attempts[i];
        if (entry->kind == kind && entry->ending == END_SUCCEEDED) {
            sum += entry->end - entry->start;
            count++;
        }
    }
    return count > 0 ? sum / (double)count : -1;
}

static void name_straggler(const master *self, const attempt_entry *late, double usual)
{
    char split[ACTIVITY_SIZE] = "";
    bool maps = late->kind != ATTEMPT_REDUCE;
    if (maps) {
        stage_describe_split(self, late->task, split, sizeof split);
    }
    const char *host = self->log.ranks[late->rank].host;
    say("waiting for %s task %" PRIu32 "%s%s%s on rank %" PRIu32 " (%s), which has run for %s%s%s",
        maps ? "map" : "reduce", late->task, maps ? " (" : "", split, maps ? ")" : "", late->rank,
        host != NULL ? host : "unknown host",
        humanize_duration(floor(event_log_now(&self->log) - late->start)).text,
        usual >= 0 ? "; the others took about " : "",
        usual >= 0 ? humanize_duration(usual).text : "");
}

/* A job that plans by its input makes one split of a small file, however slow its records are. */
static void name_idle_ranks(master *self)
{
    const event_log *log = &self->log;
    const mr_job *job = self->context->job;
    if (self->stragglers.named_idle_ranks || log->phase != PHASE_MAP || !job->plans_by_input ||
        self->config->split_size > 0 || job->split_count > 0 || job->read != NULL ||
        log->splits >= log->rank_count ||
        event_log_now(log) - log->phase_since < LEAST_IDLE_SECONDS) {
        return;
    }
    self->stragglers.named_idle_ranks = true;
    uint64_t size = log->expected_bytes / ((uint64_t)log->rank_count * SPLITS_TO_SHARE) + 1;
    say("the input makes only %s for %s; to use them all, give --split-size %" PRIu64,
        humanize_count(log->splits, "map task").text, humanize_count(log->rank_count, "rank").text,
        size);
}

void stragglers_report(master *self)
{
    name_idle_ranks(self);
    const event_log *log = &self->log;
    double now = event_log_now(log);
    double since = fmax(log->done.last_success, log->phase_since);
    double waited = now - since;
    /* A wait is reported again whenever it has doubled. */
    if (self->config->quiet ||
        waited < fmax(LEAST_WAIT, 2 * (self->stragglers.last_report - since)) ||
        now - self->stragglers.last_check < CHECK_SECONDS) {
        return;
    }
    self->stragglers.last_check = now;
    const attempt_entry *late = oldest_awaited(self);
    double usual = late != NULL ? mean_seconds(log, late->kind) : 0;
    if (late != NULL && now - late->start > (usual >= 0 ? LATE_FACTOR * usual : LEAST_WAIT_ALONE)) {
        self->stragglers.last_report = now;
        name_straggler(self, late, usual);
    }
}
