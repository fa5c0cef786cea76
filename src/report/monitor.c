#include "report/monitor.h"

#include <stdlib.h>

#include "base/array.h"
#include "job/job.h"
#include "report/html/live_page.h"
#include "report/progress/progress.h"
#include "report/report_file.h"
#include "report/stats.h"

struct monitor {
    const settings *config;
    const event_log *log;
    progress line;
    live_page *page; /* or NULL */
    bool files_are_open;
};

monitor *monitor_new(const mr_job *job, const settings *config, const event_log *log, failure *why)
{
    monitor *watcher = array_new(1, sizeof *watcher, why);
    if (watcher == NULL) {
        return NULL;
    }
    *watcher = (monitor){.config = config, .log = log};
    if (config->report != NULL && (watcher->page = live_page_new(job, config, log, why)) == NULL) {
        monitor_free(watcher);
        return NULL;
    }
    return watcher;
}

void monitor_free(monitor *watcher)
{
    if (watcher != NULL) {
        progress_release(&watcher->line);
        live_page_free(watcher->page);
        free(watcher);
    }
}

bool monitor_open_files(monitor *watcher, failure *why)
{
    const char *stats = watcher->config->stats;
    const char *report = watcher->config->report;
    failure trouble = {0};
    watcher->files_are_open = report_file_check("stats", stats, why) &&
                              report_file_check("report", report, why) &&
                              (report == NULL || live_page_open(watcher->page, &trouble) ||
                               refuse(why, "--report: %s", trouble.message));
    return watcher->files_are_open;
}

/* Printed rows would run into the line, so it goes before they can start. */
static bool wants_progress(const monitor *watcher)
{
    const event_log *log = watcher->log;
    bool is_nearly_done =
        log->phase == PHASE_COMMIT ||
        (log->phase == PHASE_REDUCE && log->partitions_committed == log->partitions);
    return !watcher->config->quiet && log->phase != PHASE_ENDED &&
           !(is_nearly_done && watcher->config->output.kind == OUTPUT_PRINTED);
}

void monitor_update(monitor *watcher)
{
    if (wants_progress(watcher)) {
        progress_show(&watcher->line, watcher->log);
    } else {
        progress_erase(&watcher->line);
    }
    if (watcher->page != NULL) {
        live_page_update(watcher->page);
    }
}

static void warn_of(failure *trouble)
{
    if (failure_is_set(trouble)) {
        say("warning: %s", trouble->message);
        failure_clear(trouble);
    }
}

void monitor_finish(monitor *watcher, bool committed, const failure *ending)
{
    const settings *config = watcher->config;
    progress_erase(&watcher->line);
    failure trouble = {0};
    run_summary figures = {0};
    if (watcher->files_are_open && summary_make(&figures, watcher->log, &trouble)) {
        bool was_planned = figures.sums.splits + figures.sums.partitions > 0;
        if (config->stats != NULL && was_planned) {
            stats_save(&figures, ending, config->stats, &trouble);
            warn_of(&trouble);
        }
        if (watcher->page != NULL) {
            live_page_finish(watcher->page, &figures, ending, &trouble);
        }
        if (committed && !config->quiet && config->output.kind != OUTPUT_PRINTED) {
            stats_say_summary(&figures, config->output.path);
        }
    }
    warn_of(&trouble);
    summary_release(&figures);
}
