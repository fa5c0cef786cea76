/* Progress on standard error: one updating line on a terminal, or an occasional line in a log. */
#ifndef REPORT_PROGRESS_PROGRESS_LINE_H
#define REPORT_PROGRESS_PROGRESS_LINE_H

#include <stdbool.h>

enum {
    PROGRESS_TEXT_SIZE = 320
};

#define PROGRESS_INTERVAL 0.2

/* Starts zeroed. */
typedef struct progress_line {
    bool knows_terminal;
    bool has_terminal;
    bool is_on_screen;
    double shown_at;
} progress_line;

/* `now` is the time since the run began. Nothing is ever due in a short run. */
bool progress_line_is_due(progress_line *line, double now);
void progress_line_show(progress_line *line, const char *text, double now);

/* Takes the line off the terminal. */
void progress_line_erase(progress_line *line);

#endif
