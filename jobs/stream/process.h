/* Starting and ending a shell command, under its subreaper and with pipes to its standard streams.
 */
#ifndef JOBS_STREAM_PROCESS_H
#define JOBS_STREAM_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* In the order of the subreaper's descriptors. */
typedef enum stream_channel {
    STREAM_INPUT,
    STREAM_OUTPUT,
    STREAM_ERRORS,
    STREAM_CONTROL,
    STREAM_CHANNELS
} stream_channel;

/* Starts zeroed. */
typedef struct stream_process {
    pid_t subreaper;          /* 0 when none runs */
    int fds[STREAM_CHANNELS]; /* our ends, which never block; -1 once closed */
} stream_process;

/* Before any process starts. */
void stream_process_set_subreaper(const char *path);

/* `argument` becomes the shell's $1, unless it is NULL. False with errno set. */
bool stream_process_start(stream_process *process, const char *command, const char *argument,
                          char *const *environment);

void stream_process_close(stream_process *process, stream_channel channel);

/* Returns once the command, and all that it started, is gone. */
void stream_process_end(stream_process *process);

#endif
