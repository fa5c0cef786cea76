/* Passing on the launcher's standard error, which includes that of the ranks. */
#ifndef FRONT_RELAY_H
#define FRONT_RELAY_H

#include <stddef.h>

#include "report/progress/progress_line.h"

typedef struct relay {
    int fd; /* does not block; -1 once nothing more will come */
    bool drops_blank_line;
    size_t held; /* the start of what may turn out to be noise */
    double held_since;
    char text[16 * 1024];
} relay;

/* Writes what is waiting, in place of the progress line. It drops what MPI says of dead peers and
 * aborted launches, which no setting stops. Returns whether there may be more. */
bool relay_pass_on(relay *self, progress_line *line);

#endif
