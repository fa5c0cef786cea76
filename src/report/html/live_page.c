#include "report/html/live_page.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/executor.h"
#include "base/file.h"
#include "base/notes.h"
#include "report/report_file.h"

#define FIRST_REWRITE 1.0
#define LEAST_INTERVAL 2.0
/* The most of the master's time that goes to rendering. */
#define RENDERING_SHARE 0.01

struct live_page {
    work_item writing;
    executor *writer;
    const event_log *log;
    page_request request;
    double due;
    bool has_warned;
    bool is_stream; /* which gets only the last page */

    /* The writer's, while it has a work item. */
    buffer html;
    failure error;
};

static bool render(live_page *page, failure *why)
{
    run_summary summary;
    buffer_clear(&page->html);
    bool ok = summary_make(&summary, page->log, why) &&
              page_render(&page->request, &summary, &page->html, why);
    summary_release(&summary);
    return ok;
}

static bool save(const live_page *page, failure *why)
{
    return report_file_save(page->request.config->report, buffer_bytes(&page->html), why);
}

static void write_page(work_item *work)
{
    live_page *page = (live_page *)work;
    save(page, &page->error);
}

/* A page that cannot be written is no reason to lose a job. */
static void warn_once(work_item *work)
{
    live_page *page = (live_page *)work;
    if (failure_is_set(&page->error) && !page->has_warned) {
        say("warning: --report: %s", page->error.message);
        page->has_warned = true;
    }
    failure_clear(&page->error);
}

live_page *live_page_new(const mr_job *job, const settings *config, const event_log *log,
                         failure *why)
{
    live_page *page = array_new(1, sizeof *page, why);
    if (page == NULL) {
        return NULL;
    }
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    time_t now = time(NULL);
    page->writing = (work_item){.run = write_page, .done = warn_once};
    page->log = log;
    page->due = FIRST_REWRITE;
    page->request = (page_request){.job = job,
                                   .config = config,
                                   .cores = cores > 0 ? (uint32_t)cores : 0,
                                   .interval = LEAST_INTERVAL};
    localtime_r(&now, &page->request.started);
    page->writer = executor_with_queues(1U << QUEUE_DISK, why);
    if (page->writer == NULL || !render(page, why)) {
        live_page_free(page);
        return NULL;
    }
    return page;
}

void live_page_free(live_page *page)
{
    if (page != NULL) {
        executor_free(page->writer);
        buffer_free(&page->html);
        free(page);
    }
}

bool live_page_open(live_page *page, failure *why)
{
    page->is_stream = file_is_stream(page->request.config->report);
    return page->is_stream || save(page, why);
}

void live_page_update(live_page *page)
{
    /* While inputs are listed the file must stay as it is, or it would be taken for one. */
    double start = event_log_now(page->log);
    if (start < page->due || page->log->phase == PHASE_PLAN || page->log->phase == PHASE_ENDED ||
        page->is_stream) {
        return;
    }
    executor_collect(page->writer, 0);
    if (executor_backlog(page->writer, QUEUE_DISK) == 0) {
        if (render(page, &page->error)) {
            executor_submit(page->writer, QUEUE_DISK, &page->writing);
        } else {
            warn_once(&page->writing);
        }
        page->request.interval =
            fmax(LEAST_INTERVAL, (event_log_now(page->log) - start) / RENDERING_SHARE);
    }
    page->due = start + page->request.interval;
}

bool live_page_finish(live_page *page, const run_summary *summary, const failure *ending,
                      failure *why)
{
    executor_drain(page->writer);
    page->request.ending = ending;
    buffer_clear(&page->html);
    return page_render(&page->request, summary, &page->html, why) && save(page, why);
}
