#include "report/stats.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/notes.h"
#include "base/quantity.h"
#include "report/report_file.h"
#include "supervisor/front_link.h"

enum {
    FORMAT_VERSION = 1
};

static json_t *phases_json(const event_log *log)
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

static json_t *rows_json(const row_counts *rows)
{
    static const char *const NAMES[ROW_COUNTS] = {"read",     "after_where", "map_in",    "map_out",
                                                  "shuffled", "reduce_in",   "reduce_out"};
    json_t *counts = json_object();
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        if (!json_set_member(counts, NAMES[i], json_integer((json_int_t)rows->of[i]))) {
            json_decref(counts);
            return NULL;
        }
    }
    return counts;
}

static json_t *stages_json(const run_summary *summary)
{
    json_t *stages = json_array();
    for (size_t i = 0; i < summary->stage_count; i++) {
        stage_span stage = summary_stage(summary, i);
        const char *name = stage.entry.name[0] != '\0' ? stage.entry.name : summary->log->job;
        json_t *each =
            json_pack("{so sI sf sI sI sI so}", "name", json_from_text(name), "round",
                      (json_int_t)stage.entry.round, "seconds", stage.end - stage.entry.start,
                      "map_tasks", (json_int_t)stage.figures.splits, "reduce_tasks",
                      (json_int_t)stage.figures.partitions, "shuffled_bytes",
                      (json_int_t)stage.shuffled_bytes, "rows", rows_json(&stage.figures.rows));
        if (json_array_append_new(stages, each) != 0) {
            json_decref(stages);
            return NULL;
        }
    }
    return stages;
}

static bool add_numbers(json_t *stats, const run_summary *summary)
{
    const event_log *log = summary->log;
    stage_figures sums = summary->sums;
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
        {"map_attempts", summary->map.attempts},
        {"map_tasks_resumed", sums.splits_resumed},
        {"reduce_tasks", sums.partitions},
        {"reduce_attempts", summary->reduce.attempts},
        {"reduce_tasks_resumed", sums.partitions_resumed},
        {"backup_attempts", summary->backups},
        {"failed_attempts", summary->failed},
        {"workers_lost", log->ranks_lost},
        {"relaunches", front_link_relaunches()},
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

bool stats_save(const run_summary *summary, const failure *ending, const char *path, failure *why)
{
    const event_log *log = summary->log;
    json_t *stats = json_object();
    bool ok =
        json_set_member(stats, "format_version", json_integer(FORMAT_VERSION)) &&
        json_set_member(stats, "job", json_from_text(log->job)) &&
        json_set_member(stats, "version", json_string(mr_version())) &&
        json_set_member(stats, "status", json_integer(ending->status)) &&
        json_set_member(stats, "error",
                        failure_is_set(ending) ? json_from_text(ending->message) : json_null()) &&
        json_set_member(stats, "seconds", json_real(log->phase_since)) &&
        json_set_member(stats, "phase_seconds", phases_json(log)) &&
        json_set_member(stats, "shuffle_seconds", json_real(log->shuffle_seconds)) &&
        add_numbers(stats, summary) &&
        json_set_member(stats, "rows", rows_json(&summary->sums.rows)) &&
        json_set_member(stats, "stages", stages_json(summary)) &&
        json_set_member(stats, "counters", json_from_counters(&log->totals)) &&
        json_set_member(stats, "skipped_files", json_from_strings(&log->skipped_files)) &&
        json_set_member(stats, "skipped_records", json_from_strings(&log->skipped_records));
    ok = report_file_save_json(path, ok ? stats : NULL, why);
    json_decref(stats);
    return ok;
}

static void append_count(buffer *text, uint64_t count, const char *noun, const char *rest)
{
    if (count > 0) {
        buffer_printf(text, ", %s%s", humanize_count(count, noun).text, rest);
    }
}

void stats_say_summary(const run_summary *summary, const char *output)
{
    enum {
        MOST_COUNTERS_SHOWN = 20
    };
    const event_log *log = summary->log;
    buffer text = {0};
    const farm_progress *farm = &log->farm;
    buffer_printf(&text, "%s wrote %" PRIu64 " row%s to %s in %s (", log->job, log->output_rows,
                  log->output_rows == 1 ? "" : "s", output,
                  humanize_duration(summary->seconds).text);
    if (farm->noun != NULL) {
        buffer_printf(&text, "%s run",
                      humanize_count(farm->total - farm->resumed, farm->noun).text);
        append_count(&text, farm->resumed, farm->noun, " finished before");
    } else {
        buffer_printf(&text, "%s in %s", quantity_show_size(log->input_bytes).text,
                      humanize_count(log->input_files, "file").text);
    }
    append_count(&text, log->rank_count, "rank", "");
    append_count(&text, summary->stage_count > 1 && farm->noun == NULL ? summary->stage_count : 0,
                 "stage", "");
    if (log->spilled_bytes > 0) {
        buffer_printf(&text, ", %s spilled", quantity_show_size(log->spilled_bytes).text);
    }
    append_count(&text, farm->noun == NULL ? summary->sums.splits_resumed : 0, "split", " resumed");
    append_count(&text, summary->failed, "failed attempt", "");
    append_count(&text, log->ranks_lost, "rank", " lost");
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
