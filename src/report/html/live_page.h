/* Keeping the file of --report up to date. The master's thread renders it, for a bounded share of
 * its time, and another thread waits for the disk. */
#ifndef REPORT_HTML_LIVE_PAGE_H
#define REPORT_HTML_LIVE_PAGE_H

#include "report/html/page.h"

typedef struct live_page live_page;

/* It borrows all three. */
live_page *live_page_new(const mr_job *job, const settings *config, const event_log *log,
                         failure *why);
void live_page_free(live_page *page);

/* Writes the first page, unless the file is a stream. Any thread may call it, within PHASE_PLAN. */
bool live_page_open(live_page *page, failure *why);

/* Starts a rewrite, if one is due. */
void live_page_update(live_page *page);

/* Waits until the last page is written. */
bool live_page_finish(live_page *page, const run_summary *summary, const failure *ending,
                      failure *why);

#endif
