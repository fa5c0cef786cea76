/* What all child processes of this layer have in common. */
#ifndef SUPERVISOR_CHILD_H
#define SUPERVISOR_CHILD_H

#include <sys/types.h>

#include "base/failure.h"

/* In a new child: has the kernel kill it when `parent` dies, or exits if that has happened. */
void child_die_with_parent(pid_t parent);

/* Does not reap it. False for 0. */
bool child_is_running(pid_t child);

/* Reaps it. Returns its wait status, or -1. */
int child_wait(pid_t child);

/* Such as "crashed with signal 11 (Segmentation fault)". */
void child_describe_exit(int wait_status, char *text, size_t size);

#endif
