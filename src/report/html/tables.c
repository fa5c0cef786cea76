#include "report/html/sections.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/quantity.h"
#include "job/job.h"
#include "report/html/html.h"
#include "report/html/lanes.h"
#include "report/humanize.h"

enum {
    MOST_LISTED = 20,
    MOST_STAGES = 60,
    MOST_COUNTERS = 200,
    BAR_WIDTH = 200
};

static void open_table(buffer *out, const char *id, const char *title, const char *headings)
{
    buffer_printf(out, "<section id=%s><h2>%s</h2><table>%s\n", id, title, headings);
}

static void close_table(buffer *out)
{
    buffer_printf(out, "</table></section>\n");
}

static void add_remainder(buffer *out, uint64_t total, uint64_t shown, const char *noun)
{
    if (total > shown) {
        buffer_printf(out, "<tr><td colspan=6 class=note>and %s\n",
                      humanize_count(total - shown, noun).text);
    }
}

static void add_bar(buffer *out, double share)
{
    buffer_printf(out,
                  "<td class=w><svg width=%d height=10 aria-hidden=true><rect class='plan'"
                  " width='%d' height='10'/></svg>\n",
                  BAR_WIDTH, (int)ceil(share * BAR_WIDTH));
}

static void open_incident(buffer *out, const event_log *log, double at, uint32_t rank)
{
    buffer_printf(out, "<tr><td class='n w'>%s<td class=w>rank %" PRIu32,
                  humanize_duration(at).text, rank);
    if (log->ranks[rank].host != NULL) {
        html_wrap(out, " on ", log->ranks[rank].host, "");
    }
    buffer_printf(out, "<td>");
}

static void list_loss(buffer *out, const event_log *log, uint32_t rank)
{
    open_incident(out, log, log->ranks[rank].lost_at, rank);
    html_wrap(out, "<b>Lost:</b> it ", log->ranks[rank].loss, "");
}

static void list_failure(buffer *out, const event_log *log, size_t index)
{
    const attempt_entry *entry = &log->attempts[log->failed_attempts[index]];
    open_incident(out, log, entry->end, entry->rank);
    buffer_printf(out, "<b>Failed:</b> ");
    lanes_name_attempt(out, entry);
    html_wrap(out, "<pre>", log->failure_messages.items[index], "</pre>");
}

/* The rank that was lost next after `since`, or the number of ranks. */
static uint32_t next_loss(const event_log *log, double since)
{
    uint32_t next = log->rank_count;
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        const rank_entry *entry = &log->ranks[rank];
        if (entry->loss != NULL && entry->lost_at > since &&
            (next == log->rank_count || entry->lost_at < log->ranks[next].lost_at)) {
            next = rank;
        }
    }
    return next;
}

static void list_in_order(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    size_t failures = 0;
    uint32_t losses = 0;
    for (uint32_t rank = next_loss(log, -1); rank < log->rank_count && losses < MOST_LISTED;
         rank = next_loss(log, log->ranks[rank].lost_at)) {
        while (failures < log->failure_messages.count &&
               log->attempts[log->failed_attempts[failures]].end < log->ranks[rank].lost_at) {
            list_failure(out, log, failures++);
        }
        list_loss(out, log, rank);
        losses++;
    }
    while (failures < log->failure_messages.count) {
        list_failure(out, log, failures++);
    }
    add_remainder(out, log->ranks_lost, losses, "more lost rank");
    add_remainder(out, summary->failed, failures, "more failed attempt");
}

static void list_skipped(buffer *out, const string_list *skipped, const char *what)
{
    for (size_t i = 0; i < min_u64(skipped->count, MOST_LISTED); i++) {
        buffer_printf(out, "<tr><td><td><td><b>Skipped %s:</b> ", what);
        html_text(out, skipped->items[i]);
    }
    add_remainder(out, skipped->count, MOST_LISTED, "more skipped item");
}

void table_of_incidents(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    if (log->ranks_lost + summary->failed + summary->backups + log->failure_messages.count +
            log->skipped_files.count + log->skipped_records.count ==
        0) {
        return;
    }
    open_table(out, "incidents", "Incidents", "<tr><th class=n>at<th>where<th>what");
    list_in_order(out, summary);
    if (summary->backups > 0) {
        buffer_printf(out, "<tr><td><td><td><b>Late tasks:</b> %s started, and %s finished.\n",
                      humanize_count(summary->backups, "backup").text,
                      humanize_number(summary->backups_finished).text);
    }
    list_skipped(out, &log->skipped_files, "file");
    list_skipped(out, &log->skipped_records, "record");
    close_table(out);
}

void table_of_rows(buffer *out, const run_summary *summary)
{
    static const char *const NAMES[ROW_COUNTS] = {"read",         "after --where", "into map",
                                                  "out of map",   "shuffled",      "into reduce",
                                                  "out of reduce"};
    const uint64_t *rows = summary->sums.rows.of;
    uint64_t largest = 0;
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        largest = max_u64(largest, rows[i]);
    }
    if (largest == 0) {
        return;
    }
    open_table(out, "rows", summary->stage_count > 1 ? "Rows in all stages" : "Rows", "");
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        if (i != ROWS_AFTER_WHERE || rows[i] != rows[ROWS_READ]) {
            buffer_printf(out, "<tr><td>%s<td class=n>%s", NAMES[i], humanize_number(rows[i]).text);
            add_bar(out, share_of((double)rows[i], (double)largest));
        }
    }
    close_table(out);
}

static void list_stage(buffer *out, const run_summary *summary, size_t index, double longest)
{
    stage_span stage = summary_stage(summary, index);
    html_wrap(out, "<tr><td>", summary_name_stage(summary, &stage.entry).text, "");
    buffer_printf(out, "<td class=n>%s<td class=n>%s<td class=n>%s<td class=n>%s",
                  humanize_number(stage.figures.splits).text,
                  humanize_number(stage.figures.partitions).text,
                  quantity_show_size(stage.shuffled_bytes).text,
                  humanize_duration(stage.end - stage.entry.start).text);
    add_bar(out, share_of(stage.end - stage.entry.start, longest));
}

void table_of_stages(buffer *out, const run_summary *summary)
{
    size_t count = summary->stage_count;
    if (count == 1) {
        return;
    }
    double longest = 0;
    for (size_t i = 0; i < count; i++) {
        stage_span stage = summary_stage(summary, i);
        longest = fmax(longest, stage.end - stage.entry.start);
    }
    open_table(out, "stages", "Stages",
               "<tr><th>stage<th class=n>splits<th class=n>partitions<th class=n>shuffled"
               "<th class=n>time<th>");
    for (size_t i = 0; i < count; i++) {
        if (i == MOST_STAGES / 2 && count > MOST_STAGES) {
            add_remainder(out, count, MOST_STAGES, "more stage");
            i = count - MOST_STAGES / 2;
        }
        list_stage(out, summary, i, longest);
    }
    close_table(out);
}

void table_of_counters(buffer *out, const run_summary *summary)
{
    const counters *all = &summary->log->totals;
    if (all->count == 0) {
        return;
    }
    size_t shown = min_u64(all->count, MOST_COUNTERS);
    double largest = 0;
    for (size_t i = 0; i < shown; i++) {
        largest = fmax(largest, fabs((double)all->items[i].value));
    }
    open_table(out, "counters", "Counters", "");
    for (size_t i = 0; i < shown; i++) {
        int64_t value = all->items[i].value;
        html_wrap(out, "<tr><td>", all->items[i].name, "");
        buffer_printf(out, "<td class=n>%s%s", value < 0 ? "-" : "",
                      humanize_number(value < 0 ? -(uint64_t)value : (uint64_t)value).text);
        add_bar(out, share_of(fabs((double)value), largest));
    }
    add_remainder(out, all->count, shown, "more counter");
    close_table(out);
}

static void list_values(buffer *out, const char *dashes, const char *name,
                        const string_list *values)
{
    for (size_t i = 0; i < min_u64(values->count, MOST_LISTED); i++) {
        buffer_printf(out, "<tr><td class=w><code>%s", dashes);
        html_text(out, name);
        html_wrap(out, "</code><td><code>", values->items[i], "</code>\n");
    }
    add_remainder(out, values->count, MOST_LISTED, "other");
}

void table_of_settings(buffer *out, const run_summary *summary, const mr_job *job)
{
    const stage_figures *sums = &summary->sums;
    open_table(out, "settings", "Settings", "");
    list_values(out, "", "input", &job->inputs);
    for (size_t i = 0; i < job->options.count; i++) {
        const char *name = job->options.items[i].spec.name;
        list_values(out, option_dashes(name), name, &job->options.items[i].values);
    }
    buffer_printf(out, "<tr><td class=w>tasks<td>%s of up to %s, and %s",
                  humanize_count(sums->splits, "split").text,
                  quantity_show_size(summary->log->split_size).text,
                  humanize_count(sums->partitions, "partition").text);
    if (sums->splits_resumed + sums->partitions_resumed > 0) {
        buffer_printf(out, "; the checkpoint gave %s and %s",
                      humanize_count(sums->splits_resumed, "split").text,
                      humanize_count(sums->partitions_resumed, "partition").text);
    }
    close_table(out);
}
