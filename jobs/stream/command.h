/* One run of a streaming command: lines are written to it, and each line that it prints is emitted.
 *
 * Whoever writes to it also reads its output and errors while waiting, so no pipe can fill for
 * good. Every failure fails the task. */
#ifndef JOBS_STREAM_COMMAND_H
#define JOBS_STREAM_COMMAND_H

#include "stream/plan.h"

typedef struct stream_command stream_command;

/* `path` is the input on the map side, and NULL for a reducer. NULL on failure. */
stream_command *stream_command_start(mr_task *task, const stream_step *step, const char *path);

/* What a command no longer reads is dropped. */
void stream_command_write(stream_command *command, mr_bytes bytes);

/* Lets the command finish, or kills it if the attempt should stop, and frees it. Takes NULL. */
void stream_command_end(stream_command *command);

#endif
