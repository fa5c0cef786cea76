/* One run of a streaming command: lines are written to it, and each line that it prints is emitted.
 *
 * Whoever writes to it also reads its output and errors while waiting, so no pipe can fill for
 * good. Every failure fails the task. */
#ifndef JOBS_STREAM_COMMAND_H
#define JOBS_STREAM_COMMAND_H

#include <millrace/task.h>

typedef struct stream_command stream_command;

typedef struct stream_request {
    const char *role;     /* "map", "combine" or "reduce" */
    const char *text;     /* for sh -c */
    const char *path;     /* the input, on the map side; or NULL */
    const char *argument; /* the shell's $1, or NULL */
} stream_request;

/* The role and text must last. NULL on failure. */
stream_command *stream_command_start(mr_task *task, const stream_request *request);

/* What a command no longer reads is dropped. */
void stream_command_write(stream_command *command, mr_bytes bytes);

/* Writes the line of a pair: the key, and a tab and the value if there is one. */
void stream_command_write_pair(stream_command *command, mr_bytes key, mr_bytes value);

/* Lets the command finish, or kills it if the attempt should stop, and frees it. Takes NULL. */
void stream_command_end(stream_command *command);

#endif
