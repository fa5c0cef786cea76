/* How far a run has come: one updating line on a terminal, or an occasional line in a log. */
#ifndef REPORT_PROGRESS_PROGRESS_H
#define REPORT_PROGRESS_PROGRESS_H

#include "base/executor.h"
#include "report/event_log.h"
#include "report/progress/terminal.h"

enum {
    PROGRESS_TEXT_SIZE = 320
};

/* The share of the current phase that is done, or a negative number where that is unknown. */
double progress_share(const event_log *log);

/* Such as "map 42%, 310.5 MiB/s, 12 s left". It holds the stage's name, which is the user's. */
void progress_describe(const event_log *log, char text[PROGRESS_TEXT_SIZE]);

/* Starts zeroed. */
typedef struct progress {
    /* Looking at the terminal reads files, so another thread does it. These are that thread's while
     * it has the work item. */
    work_item probe;
    bool knows_terminal;
    terminal screen;
    unsigned width;

    executor *prober;
    bool is_on_screen;
    double shown_at;
} progress;

/* Says something if that is due, which it never is in a short run. */
void progress_show(progress *line, const event_log *log);

/* Takes the line off the terminal. */
void progress_erase(progress *line);
void progress_release(progress *line);

#endif
