#include "report/monitor.h"

#include <stdlib.h>

#include "base/array.h"
#include "job/job.h"
#include "report/html/live_page.h"
#include "report/progress/progress.h"
#include "report/report_file.h"
#include "report/stats.h"
#include "supervisor/front_link.h"

struct monitor {
    const mr_job *job;
    const settings *config;
    const event_log *log;
    progress_line line;
    double sent_at;  /* to the front process */
    live_page *page; /* or NULL */
    bool files_are_open;
};

monitor *monitor_new(const mr_job *job, const settings *config, const event_log *log, failure *why)
{
    monitor *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    *self = (monitor){.job = job, .config = config, .log = log};
    if (config->report != NULL && (self->page = live_page_new(job, config, log, why)) == NULL) {
        monitor_free(self);
        return NULL;
    }
    return self;
}

void monitor_free(monitor *self)
{
    if (self != NULL) {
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

static void show_progress(monitor *self)
{
    double now = event_log_now(self->log);
    bool is_wanted = wants_progress(self);
    bool has_front = front_link_exists();
    if (!is_wanted) {
        progress_line_erase(&self->line);
    }
    if (has_front ? now < self->sent_at + PROGRESS_INTERVAL
                  : !is_wanted || !progress_line_is_due(&self->line, now)) {
        return;
    }
    char text[PROGRESS_TEXT_SIZE] = "";
    if (is_wanted) {
        progress_describe(self->log, text);
    }
    if (has_front) {
        self->sent_at = now;
        front_link_send_progress(text);
    } else {
        progress_line_show(&self->line, text, now);
    }
}

static void give_progress(monitor *self)
{
    double now = event_log_now(self->log);
    if (now >= self->sent_at + PROGRESS_INTERVAL && self->log->phase != PHASE_ENDED) {
        char text[PROGRESS_TEXT_SIZE];
        progress_describe(self->log, text);
        self->sent_at = now;
        self->job->take_progress(text, progress_share(self->log));
    }
}

void monitor_update(monitor *self)
{
    (self->job != NULL && self->job->take_progress != NULL ? give_progress : show_progress)(self);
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
    progress_line_erase(&self->line);
    front_link_send_progress("");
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
