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

/* Whether the output suits arrays, or rows. A job that has a bind says which only there. */
bool dirs_check_arrays(const master *self, failure *why);

#endif
