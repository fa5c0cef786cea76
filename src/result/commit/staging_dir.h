/* The inside of a staging directory, for the commit. */
#ifndef RESULT_COMMIT_STAGING_DIR_H
#define RESULT_COMMIT_STAGING_DIR_H

#include "base/lease.h"
#include "result/commit/commit.h"

/* An empty file with the permissions that the result's files get. */
#define TEMPLATE_NAME "result.mode"

struct staging_dir {
    const output_spec *output;
    char *target; /* the output's absolute path; NULL when printed */
    char *path;
    char *staged; /* where the result is put together */
    char *aside;  /* where an earlier result may wait while it is replaced */
    char *template;
    lease *held;
    string_list made; /* the output's parents that were missing */
};

/* The result's order and layout, which depend on what its parts turned out to hold. */
typedef struct result_form {
    result_schema schema;
    storage stored;
} result_form;

#endif
