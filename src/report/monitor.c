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
    monitor *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    *self = (monitor){.config = config, .log = log};
    if (config->report != NULL && (self->page = live_page_new(job, config, log, why)) == NULL) {
        monitor_free(self);
        return NULL;
    }
    return self;
}

void monitor_free(monitor *self)
{
    if (self != NULL) {
        progress_release(&self->line);
        live_page_free(self->page);
        free(self);
    }
}

bool monitor_open_files(monitor *self, failure *why)
{
    const char *stats = self->config->stats;
    const char *report = self->config->report;
    failure error = {0};
    self->files_are_open = report_file_check("stats", stats, why) &&
                           report_file_check("report", report, why) &&
                           (report == NULL || live_page_open(self->page, &error) ||
                            refuse(why, "--report: %s", error.message));
    return self->files_are_open;
}

/* Printed rows would run into the line, so it goes before they can start. */
static bool wants_progress(const monitor *self)
{
    const event_log *log = self->log;
    bool is_nearly_done =
        log->phase == PHASE_COMMIT ||
        (log->phase == PHASE_REDUCE && log->partitions_committed == log->partitions);
    return !self->config->quiet && log->phase != PHASE_ENDED &&
           !(is_nearly_done && self->config->output.kind == OUTPUT_PRINTED);
}

void monitor_update(monitor *self)
{
    if (wants_progress(self)) {
        progress_show(&self->line, self->log);
    } else {
        progress_erase(&self->line);
    }
    if (self->page != NULL) {
        live_page_update(self->page);
    }
}

static void warn_of(failure *error)
{
    if (failure_is_set(error)) {
        say("warning: %s", error->message);
        failure_clear(error);
    }
}

void monitor_finish(monitor *self, bool committed, const failure *ending)
{
    const settings *config = self->config;
    progress_erase(&self->line);
    failure error = {0};
    run_summary summary = {0};
    if (self->files_are_open && summary_make(&summary, self->log, &error)) {
        bool was_planned = summary.sums.splits + summary.sums.partitions > 0;
        if (config->stats != NULL && was_planned) {
            stats_save(&summary, ending, config->stats, &error);
            warn_of(&error);
        }
        if (self->page != NULL) {
            live_page_finish(self->page, &summary, ending, &error);
        }
        if (committed && !config->quiet && config->output.kind != OUTPUT_PRINTED) {
            stats_say_summary(&summary, config->output.path);
        }
    }
    warn_of(&error);
    summary_release(&summary);
}
