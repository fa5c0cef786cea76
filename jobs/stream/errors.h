/* A command's standard error: counters are picked out of it, and the end of the rest is kept. */
#ifndef JOBS_STREAM_ERRORS_H
#define JOBS_STREAM_ERRORS_H

#include <millrace/task.h>

enum {
    STREAM_ERROR_LINE = 4096, /* a longer line is no report */
    STREAM_ERROR_TAIL = 2000
};

/* Starts zeroed. */
typedef struct stream_errors {
    char line[STREAM_ERROR_LINE + 1];
    size_t line_size;
    bool line_is_cut;
    char tail[2 * STREAM_ERROR_LINE + 1];
    size_t tail_size;
} stream_errors;

void stream_errors_add(stream_errors *errors, mr_task *task, mr_bytes bytes);

/* Once it has ended: its last lines, fit to be shown. It may be "". */
const char *stream_errors_finish(stream_errors *errors, mr_task *task);

#endif
