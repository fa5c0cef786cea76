#include "report/progress/progress_line.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/notes.h"
#include "report/humanize.h"

#define FIRST_LINE_ON_TERMINAL 1.0
/* Lines in a log come at twice the time of the one before, within these bounds. */
#define LEAST_LOG_INTERVAL 5.0
#define MOST_LOG_INTERVAL 60.0

enum {
    USUAL_WIDTH = 80
};

bool progress_line_is_due(progress_line *line, double now)
{
    if (!line->knows_terminal) {
        const char *kind = getenv("TERM");
        line->has_terminal = kind != NULL && strcmp(kind, "dumb") != 0 && isatty(STDERR_FILENO);
        line->knows_terminal = true;
    }
    return line->has_terminal
               ? now >= fmax(FIRST_LINE_ON_TERMINAL, line->shown_at + 0.9 * PROGRESS_INTERVAL)
               : now >= line->shown_at +
                            fmin(fmax(line->shown_at, LEAST_LOG_INTERVAL), MOST_LOG_INTERVAL);
}

/* Lines must not pile up behind a stopped terminal or a full pipe. */
static bool can_write_now(void)
{
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT;
}

/* 0 while the job is in the background. */
static unsigned terminal_width(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) {
        return 0;
    }
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                           : USUAL_WIDTH;
}

static void draw(progress_line *line, const char *given)
{
    static const char PREFIX[] = "millrace: ";
    unsigned width = terminal_width();
    if (width <= sizeof PREFIX) {
        return;
    }
    /* Then a byte is a column, and a stage's name cannot drive the terminal. */
    char text[PROGRESS_TEXT_SIZE] = "";
    for (size_t i = 0; given[i] != '\0' && i + 1 < sizeof text; i++) {
        text[i] = (char)(given[i] >= ' ' && given[i] <= '~' ? given[i] : '?');
    }
    /* It ends by filling the last column, so that any message wraps to a line of its own. */
    char drawn[PROGRESS_TEXT_SIZE + 64];
    snprintf(drawn, sizeof drawn, "\r%s%.*s\033[K\033[%uG ", PREFIX, (int)(width - sizeof PREFIX),
             text, width);
    say_raw(mr_string(drawn));
    line->is_on_screen = true;
}

void progress_line_show(progress_line *line, const char *text, double now)
{
    line->shown_at = now;
    if (!can_write_now()) {
        return;
    }
    if (line->has_terminal) {
        draw(line, text);
    } else {
        say("[%s] %s", humanize_duration(floor(now)).text, text);
    }
}

void progress_line_erase(progress_line *line)
{
    if (line->is_on_screen) {
        say_raw(mr_string("\r\033[K"));
        line->is_on_screen = false;
    }
}
