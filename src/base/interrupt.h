/* A request to end a run, passed from a signal handler to the thread that commits. */
#ifndef BASE_INTERRUPT_H
#define BASE_INTERRUPT_H

#include <stdatomic.h>

#include "base/failure.h"

/* Starts zeroed. */
typedef struct interrupt {
    atomic_int signal;           /* SIGINT, SIGTERM or SIGHUP, once one has come */
    _Atomic double continued_at; /* the clock at the latest SIGCONT */
} interrupt;

/* Safe in a signal handler. Other signals than those above are ignored. */
void interrupt_record(interrupt *state, int number);

/* Fails once a signal has come. `state` may be NULL, here and below. */
bool interrupt_check(const interrupt *state, failure *why);

/* The check before a step that cannot be undone. mpirun answers Ctrl-C by sending SIGCONT, and
 * SIGTERM only a second later, so after a recent SIGCONT this waits to see whether one follows. */
bool interrupt_check_final(const interrupt *state, failure *why);

#endif
