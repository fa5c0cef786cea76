/* A supervisor once its rank has ended: it tells the master, takes leave of the launcher, or ends
 * the job. */
#ifndef SUPERVISOR_CHILD_EXIT_H
#define SUPERVISOR_CHILD_EXIT_H

#include "supervisor/monitor.h"

/* Returns the status with which the supervisor is to exit. */
int aftermath_settle(vigil *self, int wait_status);

#endif
