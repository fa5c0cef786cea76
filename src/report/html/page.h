/* The page of --report: one file with no script, which asks for nothing else. */
#ifndef REPORT_HTML_PAGE_H
#define REPORT_HTML_PAGE_H

#include <time.h>

#include "job/settings.h"
#include "report/summary.h"

typedef struct page_request {
    const mr_job *job;
    const settings *config;
    const failure *ending; /* NULL while the job runs */
    struct tm started;     /* in local time */
    uint32_t cores;        /* of the master's node, or 0 */
    double interval;       /* until it is next rewritten */
} page_request;

bool page_render(const page_request *request, const run_summary *summary, buffer *out,
                 failure *why);

#endif
