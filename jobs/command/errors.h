/* A command's standard error, of which the end is kept. */
#ifndef JOBS_COMMAND_ERRORS_H
#define JOBS_COMMAND_ERRORS_H

#include <millrace/task.h>

enum {
    COMMAND_ERROR_LINE = 4096, /* a longer line is no report */
    COMMAND_ERROR_TAIL = 2000
};

/* Starts zeroed but for the first two, which are as in command_request. */
typedef struct command_errors {
    bool (*takes_line)(void *context, char *line);
    void *context;
    char line[COMMAND_ERROR_LINE + 1];
    size_t line_size;
    bool line_is_cut;
    char tail[2 * COMMAND_ERROR_LINE + 1];
    size_t tail_size;
} command_errors;

void command_errors_add(command_errors *errors, mr_bytes bytes);

/* Once it has ended: its last lines, fit to be shown. It may be "". */
const char *command_errors_finish(command_errors *errors);

#endif
