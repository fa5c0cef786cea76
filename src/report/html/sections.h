/* The parts of the report's page. Running out of memory marks `out` as failed. */
#ifndef REPORT_HTML_SECTIONS_H
#define REPORT_HTML_SECTIONS_H

#include "job/job.h"
#include "report/summary.h"

/* The style sheet. A class that names a phase or an outcome is its colour. */
extern const char report_style[];

/* What each rank did, and when. Its size is bounded, whatever the run's. */
void timeline_draw(buffer *out, const run_summary *summary);

/* The smaller charts, each with a caption. */
void chart_phases(buffer *out, const run_summary *summary);
void chart_volumes(buffer *out, const run_summary *summary);
void chart_shuffle(buffer *out, const run_summary *summary);
void chart_skew(buffer *out, const run_summary *summary);
void chart_spills(buffer *out, const run_summary *summary);

/* Each table is left out if it would be empty. */
void table_of_incidents(buffer *out, const run_summary *summary);
void table_of_rows(buffer *out, const run_summary *summary);
void table_of_stages(buffer *out, const run_summary *summary);
void table_of_counters(buffer *out, const run_summary *summary);
void table_of_settings(buffer *out, const run_summary *summary, const mr_job *job);

#endif
