/* The report's smaller charts, each with a caption. */
#ifndef REPORT_HTML_CHARTS_H
#define REPORT_HTML_CHARTS_H

#include "report/summary.h"

void chart_phases(buffer *out, const run_summary *summary);
void chart_volumes(buffer *out, const run_summary *summary);
void chart_shuffle(buffer *out, const run_summary *summary);
void chart_skew(buffer *out, const run_summary *summary);
void chart_spills(buffer *out, const run_summary *summary);

#endif
