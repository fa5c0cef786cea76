/* Running an attempt in a child process, where it can crash or be ended without harm. */
#ifndef SUPERVISOR_ISOLATE_H
#define SUPERVISOR_ISOLATE_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "shuffle/map_output.h"

typedef struct isolation {
    bool (*attempt)(void *context, buffer *reply, failure *why);
    void *context;
    map_output *output; /* which the child will use; or NULL */
    const atomic_bool *cancelled;
    double timeout; /* or 0 */
} isolation;

/* Appends the child's reply. Nothing else that it changed in memory comes back. */
bool isolate_run(const isolation *request, buffer *reply, failure *why);

#endif
