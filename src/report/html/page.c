#include "report/html/page.h"

#include <math.h>

#include "base/quantity.h"
#include "report/advice.h"
#include "report/html/html.h"
#include "report/html/sections.h"
#include "report/humanize.h"
#include "report/progress/progress.h"

static const char *state_of(const failure *ending)
{
    if (ending == NULL) {
        return "running";
    }
    return ending->status == MR_OK        ? "succeeded"
           : ending->status == MR_STOPPED ? "stopped"
                                          : "failed";
}

static void write_head(buffer *out, const page_request *request, const event_log *log)
{
    buffer_printf(out, "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
                       "<meta http-equiv=Content-Security-Policy"
                       " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                       "<meta name=viewport content='width=device-width,initial-scale=1'>\n");
    if (request->ending == NULL) {
        buffer_printf(out, "<meta http-equiv=refresh content=%d>\n", (int)ceil(request->interval));
    }
    html_wrap(out, "<title>", log->job, "");
    buffer_printf(out, ": %s</title>\n<style>\n%s</style></head><body>\n",
                  state_of(request->ending), report_style);
}

/* By arithmetic, since localtime takes a lock that a task's child process could inherit. */
static void write_time_of_day(buffer *out, const struct tm *start, double later)
{
    long second = (start->tm_hour * 60L + start->tm_min) * 60 + start->tm_sec + lround(later);
    buffer_printf(out, "%02ld:%02ld:%02ld", second / 3600 % 24, second / 60 % 60, second % 60);
}

static void write_heading(buffer *out, const page_request *request, const run_summary *summary)
{
    const struct tm *start = &request->started;
    const char *state = state_of(request->ending);
    html_wrap(out, "<h1>", summary->log->job, "");
    buffer_printf(out, "<span id=state class=%s>%s</span></h1>\n", state, state);
    buffer_printf(out, "<p class=note>Millrace %s. Started on %d-%02d-%02d at ", mr_version(),
                  start->tm_year + 1900, start->tm_mon + 1, start->tm_mday);
    write_time_of_day(out, start, 0);
    html_wrap(out, " ", start->tm_zone != NULL ? start->tm_zone : "", "");
    buffer_printf(out, "; %s at ", request->ending != NULL ? "ended" : "as it stood");
    write_time_of_day(out, start, summary->seconds);
    buffer_printf(out, ".</p>\n");
}

static void write_progress(buffer *out, const page_request *request, const event_log *log)
{
    char text[PROGRESS_TEXT_SIZE];
    progress_describe(log, text);
    html_wrap(out, "<section id=progress><h2>", text, "</h2><progress max=1000");
    if (progress_share(log) >= 0) {
        buffer_printf(out, " value=%ld", lround(1000 * progress_share(log)));
    }
    buffer_printf(out,
                  "></progress><p class=note>Once the inputs are listed, this page renews itself"
                  " about every %s. If its time stands still, the job was killed.</p></section>\n",
                  humanize_duration(ceil(request->interval)).text);
}

static void write_error(buffer *out, const failure *ending)
{
    buffer_printf(out, "<section id=error class=%s><h2>Why it %s</h2><pre>", state_of(ending),
                  state_of(ending));
    html_text(out, ending->message);
    buffer_printf(out, "</pre></section>\n");
}

static void write_figure(buffer *out, const char *amount, const char *meaning, const char *detail)
{
    buffer_printf(out, "<div><b>%s</b><span class=note>%s%s</span></div>\n", amount, meaning,
                  detail);
}

static void write_figures(buffer *out, const run_summary *summary, bool succeeded)
{
    const event_log *log = summary->log;
    buffer_printf(out, "<section id=figures>");
    write_figure(out, humanize_duration(summary->seconds).text,
                 log->phase == PHASE_ENDED ? "in all" : "so far", "");
    write_figure(out, humanize_count(log->rank_count, "rank").text, "on ",
                 humanize_count(log->node_count, "node").text);
    write_figure(out, quantity_show_size(log->input_bytes).text, "of input in ",
                 humanize_count(log->input_files, "file").text);
    write_figure(out, quantity_show_size(log->shuffled_bytes).text, "shuffled", "");
    write_figure(out, quantity_show_size(log->spilled_bytes).text, "spilled", "");
    if (succeeded) {
        write_figure(out, humanize_count(log->output_rows, "row").text, "in the result", "");
    }
    buffer_printf(out, "</section>\n");
}

static void write_advice(buffer *out, const page_request *request, const run_summary *summary)
{
    advice given;
    advice_give(&given, summary, request->config, request->cores,
                request->ending != NULL && request->ending->status != MR_OK &&
                    request->ending->status != MR_STOPPED);
    if (given.count == 0) {
        return;
    }
    buffer_printf(out, "<section id=advice><h2>What %s</h2>\n",
                  request->ending != NULL ? "limited the run" : "has limited the run so far");
    for (size_t i = 0; i < given.count; i++) {
        buffer_printf(out, "<div class=finding><h3>%s</h3><p>", given.items[i].headline);
        html_prose(out, given.items[i].evidence);
        buffer_printf(out, "</p><p>");
        html_prose(out, given.items[i].remedy);
        buffer_printf(out, "</p></div>\n");
    }
    buffer_printf(out, "</section>\n");
}

static void write_chart(buffer *out, const run_summary *summary, const char *id, const char *title,
                        void (*draw)(buffer *out, const run_summary *summary))
{
    buffer_printf(out, "<section id=%s><h2>%s</h2>\n", id, title);
    draw(out, summary);
    buffer_printf(out, "</section>\n");
}

static void write_charts(buffer *out, const run_summary *summary)
{
    buffer_printf(out, "<div class=pair>");
    write_chart(out, summary, "phases", "Time in each phase", chart_phases);
    write_chart(out, summary, "volumes", "Data at each step", chart_volumes);
    write_chart(out, summary, "shuffle", "Shuffle", chart_shuffle);
    buffer_printf(out, "<div style='display:grid;grid-template-rows:1fr auto'>");
    write_chart(out, summary, "skew", "Partition sizes", chart_skew);
    write_chart(out, summary, "spills", "Spills", chart_spills);
    buffer_printf(out, "</div></div>\n");
}

bool page_render(const page_request *request, const run_summary *summary, buffer *out, failure *why)
{
    const failure *ending = request->ending;
    bool has_worked = summary->log->attempt_count > 0;
    write_head(out, request, summary->log);
    write_heading(out, request, summary);
    if (ending == NULL) {
        write_progress(out, request, summary->log);
    } else if (failure_is_set(ending)) {
        write_error(out, ending);
    }
    if (has_worked) {
        write_figures(out, summary, ending != NULL && !failure_is_set(ending));
        write_advice(out, request, summary);
        write_chart(out, summary, "timeline", "Timeline", timeline_draw);
    }
    table_of_incidents(out, summary);
    if (has_worked) {
        write_charts(out, summary);
    }
    table_of_rows(out, summary);
    table_of_stages(out, summary);
    table_of_counters(out, summary);
    table_of_settings(out, summary, request->job);
    buffer_printf(out, "</body></html>\n");
    return buffer_check(out, why);
}
