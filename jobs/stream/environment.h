/* What a streaming command finds in its environment: the rank's variables, less the launcher's,
 * and those that Hadoop sets. */
#ifndef JOBS_STREAM_ENVIRONMENT_H
#define JOBS_STREAM_ENVIRONMENT_H

#include <millrace/task.h>

/* `path` is the input of a command on the map side, and NULL for a reducer. NULL without memory. */
char **stream_environment_new(const mr_task *task, const char *path);
void stream_environment_free(char **variables);

#endif
