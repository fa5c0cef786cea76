/* The report's timeline: what each rank did, and when. Its size is bounded, whatever the run's. */
#ifndef REPORT_HTML_TIMELINE_H
#define REPORT_HTML_TIMELINE_H

#include "report/summary.h"

/* Running out of memory marks `out` as failed. */
void timeline_draw(buffer *out, const run_summary *summary);

#endif
