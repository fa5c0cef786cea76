/* The inside of a staging directory, for the commit. */
#ifndef RESULT_COMMIT_STAGING_DIR_H
#define RESULT_COMMIT_STAGING_DIR_H

#include "base/lease.h"
#include "result/commit/commit.h"

struct staging_dir {
    const output_spec *output;
    char *target; /* the output's absolute path; NULL when printed */
    char *path;
    char *staged; /* where the result is put together */
    char *aside;  /* where an earlier result may wait while it is replaced */
    lease *held;
    string_list made; /* the output's parents that were missing */
};

#endif
