/* The report's tables. Each is a section of the page, left out if it would be empty. */
#ifndef REPORT_HTML_TABLES_H
#define REPORT_HTML_TABLES_H

#include <millrace/types.h>

#include "report/summary.h"

void table_of_incidents(buffer *out, const run_summary *summary);
void table_of_stages(buffer *out, const run_summary *summary);
void table_of_counters(buffer *out, const run_summary *summary);
void table_of_settings(buffer *out, const run_summary *summary, const mr_job *job);

#endif
