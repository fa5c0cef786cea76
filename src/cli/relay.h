/* A rank's standard error, on its way through the guardian. Open MPI complains of a dead peer from
 * every survivor, and no setting stops it; the relay drops those lines and passes on all else. */
#ifndef CLI_RELAY_H
#define CLI_RELAY_H

#include <stdbool.h>

typedef struct relay {
    int from_rank; /* -1 where nothing is relayed, or nothing more will come */
    int to_guardian;
    bool drops_blank_line;
} relay;

/* Before the fork. Where it is not `wanted`, or cannot be made, the rank writes directly. */
relay relay_open(bool wanted);

/* After the fork, in both processes. */
void relay_connect(relay *errors, bool is_rank);

/* Passes on what is waiting. */
void relay_drain(relay *errors);

#endif
