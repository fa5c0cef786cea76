/* A guardian once its rank has ended: it tells the master, takes leave of the launcher, or ends the
 * job. */
#ifndef CLI_AFTERMATH_H
#define CLI_AFTERMATH_H

#include "cli/vigil.h"

/* Returns the status with which the guardian is to exit. */
int aftermath_settle(vigil *self, int wait_status);

#endif
