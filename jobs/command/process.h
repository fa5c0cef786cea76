/* Starting and ending a command, under its subreaper and with pipes to its standard streams.
 */
#ifndef JOBS_COMMAND_PROCESS_H
#define JOBS_COMMAND_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "command/command.h"

/* In the order of the subreaper's descriptors. */
typedef enum command_channel {
    COMMAND_INPUT,
    COMMAND_OUTPUT,
    COMMAND_ERRORS,
    COMMAND_CONTROL,
    COMMAND_CHANNELS
} command_channel;

/* Starts zeroed. */
typedef struct command_process {
    pid_t subreaper;           /* 0 when none runs */
    int fds[COMMAND_CHANNELS]; /* our ends, which never block; -1 once closed */
} command_process;

/* False with errno set. */
bool command_process_start(command_process *process, const command_request *request,
                           char *const *environment);

void command_process_close(command_process *process, command_channel channel);

/* Returns once the command, and all that it started, is gone. */
void command_process_end(command_process *process);

#endif
