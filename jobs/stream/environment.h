/* What a streaming command finds in its environment: the rank's variables, less the launcher's,
 * and those that Hadoop sets. */
#ifndef JOBS_STREAM_ENVIRONMENT_H
#define JOBS_STREAM_ENVIRONMENT_H

#include "stream/plan.h"

enum {
    STREAM_ID_SIZE = 64
};

/* Adds the changes to the rank's environment, and gives the attempt's id. `path` is the input of a
 * command on the map side, and NULL for a reducer. False without memory. */
bool stream_environment_fill(const mr_task *task, const char *path, stream_strings *variables,
                             char attempt_id[STREAM_ID_SIZE]);

#endif
