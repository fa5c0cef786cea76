/* How far a run has come. */
#ifndef REPORT_PROGRESS_PROGRESS_H
#define REPORT_PROGRESS_PROGRESS_H

#include "report/event_log.h"
#include "report/progress/progress_line.h"

/* The share of the current phase that is done, or a negative number where that is unknown. */
double progress_share(const event_log *log);

/* Such as "map 42%, 310.5 MiB/s, 12 s left". It holds the stage's name, which is the user's. */
void progress_describe(const event_log *log, char text[PROGRESS_TEXT_SIZE]);

#endif
