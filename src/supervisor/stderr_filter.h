/* A rank's standard error, on its way through the supervisor. Open MPI complains of a dead peer
 * from every survivor, and no setting stops it; the relay drops those lines and passes on all else.
 */
#ifndef SUPERVISOR_STDERR_FILTER_H
#define SUPERVISOR_STDERR_FILTER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    RELAY_SIZE = 64 * 1024
};

typedef struct relay {
    int from_rank; /* -1 where nothing is relayed, or nothing more will come */
    int to_supervisor;
    bool drops_blank_line;
    size_t held; /* the start of a line that may turn out to be noise */
    char text[RELAY_SIZE];
} relay;

/* Before the fork. Where it is not `wanted`, or cannot be made, the rank writes directly. */
relay relay_open(bool wanted);

/* After the fork, in both processes. */
void relay_connect(relay *errors, bool is_rank);

/* Passes on what is waiting. Call it again soon, unless it is the `last` time. */
void relay_drain(relay *errors, bool last);

#endif
