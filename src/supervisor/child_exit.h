/* A supervisor once its rank has exited: it tells the master and detaches from the launcher, or
 * ends the job. */
#ifndef SUPERVISOR_CHILD_EXIT_H
#define SUPERVISOR_CHILD_EXIT_H

#include "supervisor/monitor.h"

/* Returns the status with which the supervisor is to exit. */
int child_exit_handle(monitor *self, int wait_status);

#endif
