/* A rank's worker: the Python process that runs the user's functions, from job to job. It is a
 * process of its own, so that a crash, an out-of-memory kill or Ctrl-C costs only an attempt. */
#ifndef PYTHON_RANKS_INTERPRETER_H
#define PYTHON_RANKS_INTERPRETER_H

#include <sys/types.h>

#include <millrace/task.h>

#include "frame.h"

typedef struct interpreter {
    /* The caller sets these, and zeroes the rest. */
    const char *program;
    const char *package_parent; /* the folder from which millrace is imported */
    uint32_t ranks_on_node;

    pid_t process; /* 0 while none runs */
    pid_t parent;
    int socket;
    int lifeline; /* when it closes, the kernel kills the worker's process group */
} interpreter;

/* Does nothing if it runs already. An isolated attempt is a child process, and gets its own. */
bool interpreter_start(interpreter *self, failure *why);

/* Kills it and all that it started. Returns its wait status. */
int interpreter_stop(interpreter *self);

/* Lets an idle one run its exit handlers first. */
void interpreter_finish(interpreter *self);

/* If the worker dies or the attempt is cancelled, these fail the task and stop the worker. */
bool interpreter_send(interpreter *self, mr_task *task, frame_kind kind, frame *out);
bool interpreter_receive(interpreter *self, mr_task *task, frame_kind *kind, buffer *body);

#endif
