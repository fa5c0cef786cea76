/* Running a launcher so that nothing of it stays behind. A process in between, the reaper, adopts
 * whatever the launcher orphans and kills it in the end, also if the front process was killed. */
#ifndef FRONT_REAPER_H
#define FRONT_REAPER_H

#include <sys/types.h>

#include "front/launch_plan.h"

typedef struct reaper_request {
    const launch_command *command;
    int output; /* for the launcher's standard output, or -1 */
    int errors; /* for its standard error, or -1 */
    int held;   /* to keep open until all is gone, or -1 */
} reaper_request;

/* Returns the reaper, or -1. Its exit status is the launcher's, or 128 plus the signal. */
pid_t reaper_start(const reaper_request *request, failure *why);

/* Asks the launcher to end, and kills it if it does not. Returns at once. */
void reaper_stop(pid_t reaper);

#endif
