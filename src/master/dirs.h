/* The staging directory and the checkpoint. Its functions are blocking steps of the master. */
#ifndef MASTER_DIRS_H
#define MASTER_DIRS_H

#include "checkpoint/checkpoint.h"
#include "master/master.h"
#include "result/commit/commit.h"

typedef struct job_dirs {
    staging_dir *staging;
    checkpoint *checkpoint; /* or NULL */
} job_dirs;

bool dirs_open(void *context, failure *why);
void dirs_refresh_leases(void *context, failure *why);

#endif
