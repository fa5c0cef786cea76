/* The report's smaller charts, each with a line that reads it aloud. */
#ifndef REPORT_HTML_CHARTS_H
#define REPORT_HTML_CHARTS_H

#include "report/summary.h"

void chart_phases(buffer *out, const run_summary *figures);
void chart_volumes(buffer *out, const run_summary *figures);
void chart_shuffle(buffer *out, const run_summary *figures);
void chart_skew(buffer *out, const run_summary *figures);
void chart_spills(buffer *out, const run_summary *figures);

#endif
