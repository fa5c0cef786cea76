/* The terminal, if any, on which the user reads this process's standard error. Under mpirun that
 * is mpirun's own, since a rank's streams say nothing about it. */
#ifndef REPORT_PROGRESS_TERMINAL_H
#define REPORT_PROGRESS_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct terminal {
    int fd;            /* only for asking its width; -1 where there is no terminal */
    pid_t writer;      /* the process that writes to it: this one, or its launcher */
    bool awaits_lines; /* the launcher holds output back until a line ends */
} terminal;

terminal terminal_find(void);
void terminal_release(terminal *screen);

/* Its columns; 0 where there is no terminal, or the job is in its background. */
unsigned terminal_width(const terminal *screen);

#endif
