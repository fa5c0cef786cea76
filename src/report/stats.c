/* A journal's figures, as JSON for scripts and as a summary for people. */
#include "report/journal.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/json.h"
#include "base/notes.h"
#include "base/quantity.h"

typedef struct attempt_counts {
    uint64_t maps;
    uint64_t reduces;
    uint64_t backups;
    uint64_t failed;
} attempt_counts;

static attempt_counts count_attempts(const journal *log)
{
    attempt_counts counts = {0};
    for (size_t i = 0; i < log->attempt_count; i++) {
        const attempt_entry *entry = &log->attempts[i];
        counts.maps += entry->kind == ATTEMPT_MAP;
        counts.reduces += entry->kind == ATTEMPT_REDUCE;
        counts.backups += entry->backup && entry->kind != ATTEMPT_SAMPLE;
        counts.failed += entry->ending == END_FAILED && entry->kind != ATTEMPT_RESTORE;
    }
    return counts;
}

static json_t *phases_json(const journal *log)
{
    json_t *phases = json_object();
    for (size_t phase = 0; phase < PHASE_ENDED; phase++) {
        if (!json_set_member(phases, phase_names[phase], json_real(log->phase_seconds[phase]))) {
            json_decref(phases);
            return NULL;
        }
    }
    return phases;
}

static bool add_numbers(json_t *stats, const journal *log)
{
    attempt_counts counts = count_attempts(log);
    stage_figures sums = journal_sum_stages(log);
    const struct {
        const char *name;
        uint64_t value;
    } numbers[] = {
        {"ranks", log->rank_count},
        {"nodes", log->node_count},
        {"memory", log->memory},
        {"input_files", log->input_files},
        {"input_bytes", log->input_bytes},
        {"split_size", log->split_size},
        {"map_tasks", sums.splits},
        {"map_attempts", counts.maps},
        {"map_tasks_resumed", sums.splits_resumed},
        {"reduce_tasks", sums.partitions},
        {"reduce_attempts", counts.reduces},
        {"reduce_tasks_resumed", sums.partitions_resumed},
        {"backup_attempts", counts.backups},
        {"failed_attempts", counts.failed},
        {"workers_lost", log->ranks_lost},
        {"shuffle_waves", log->waves},
        {"shuffled_bytes", log->shuffled_bytes},
        {"spilled_bytes", log->spilled_bytes},
        {"output_rows", log->output_rows},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(numbers); i++) {
        ok = json_set_member(stats, numbers[i].name, json_integer((json_int_t)numbers[i].value));
    }
    return ok;
}

bool journal_save_stats(const journal *log, const failure *ending, const char *path, failure *why)
{
    json_t *stats = json_object();
    bool ok =
        json_set_member(stats, "job", json_from_text(log->job)) &&
        json_set_member(stats, "version", json_string(mr_version())) &&
        json_set_member(stats, "status", json_integer(ending->status)) &&
        json_set_member(stats, "error",
                        failure_is_set(ending) ? json_from_text(ending->message) : json_null()) &&
        json_set_member(stats, "seconds", json_real(log->phase_since)) &&
        json_set_member(stats, "phase_seconds", phases_json(log)) && add_numbers(stats, log) &&
        json_set_member(stats, "counters", json_from_counters(&log->totals)) &&
        json_set_member(stats, "skipped_files", json_from_strings(&log->skipped_files)) &&
        json_set_member(stats, "skipped_records", json_from_strings(&log->skipped_records));
    ok = json_save(ok ? stats : NULL, path, false, why);
    json_decref(stats);
    return ok;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void journal_say_summary(const journal *log, const char *output)
{
    enum {
        MOST_COUNTERS_SHOWN = 20
    };
    attempt_counts counts = count_attempts(log);
    buffer text = {0};
    buffer_printf(&text,
                  "%s wrote %" PRIu64 " row%s to %s in %.2f s (%s in %" PRIu64 " file%s, %" PRIu32
                  " rank%s",
                  log->job, log->output_rows, plural(log->output_rows), output, log->phase_since,
                  quantity_show_size(log->input_bytes).text, log->input_files,
                  plural(log->input_files), log->rank_count, plural(log->rank_count));
    if (log->spilled_bytes > 0) {
        buffer_printf(&text, ", %s spilled", quantity_show_size(log->spilled_bytes).text);
    }
    if (counts.failed > 0) {
        buffer_printf(&text, ", %" PRIu64 " failed attempt%s", counts.failed,
                      plural(counts.failed));
    }
    buffer_printf(&text, ")");
    for (size_t i = 0; i < min_u64(log->totals.count, MOST_COUNTERS_SHOWN); i++) {
        buffer_printf(&text, "\n  %s: %" PRId64, log->totals.items[i].name,
                      log->totals.items[i].value);
    }
    if (log->totals.count > MOST_COUNTERS_SHOWN) {
        buffer_printf(&text, "\n  and %zu more counters (see millrace info)",
                      log->totals.count - MOST_COUNTERS_SHOWN);
    }
    if (!text.failed) {
        say("%s", text.data);
    }
    buffer_free(&text);
}
