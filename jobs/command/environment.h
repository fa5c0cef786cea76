/* What a command finds in its environment: the rank's variables, less the launcher's. */
#ifndef JOBS_COMMAND_ENVIRONMENT_H
#define JOBS_COMMAND_ENVIRONMENT_H

#include <stdbool.h>

/* `changes` are as command_request.variables, and the last of a name counts. The list borrows its
 * strings, so free() releases it. NULL without memory. */
char **command_environment_new(char *const *changes);

/* Whether the variable tells of the launch, node or login, so that a requeue may change it. */
bool command_environment_varies_by_launch(const char *name);

#endif
