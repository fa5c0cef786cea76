/* The inside of a staging directory, for the commit. */
#ifndef RESULT_COMMIT_STAGING_DIR_H
#define RESULT_COMMIT_STAGING_DIR_H

#include "base/lease.h"
#include "result/commit/commit.h"
#include "result/read/part_reader.h"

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

result_form commit_choose_form(const output_spec *output, const commit_request *request);
part_file commit_part_file(const output_spec *output, const result_form *whole,
                           const finished_part *part);

/* The parts that have rows, for free. `merging` becomes the request to read them all. */
part_file *commit_list_parts(const staging_dir *staging, const commit_request *request,
                             const result_form *whole, part_merge_request *merging, failure *why);

/* Lines that are JSON already are written as the text that they are. */
bool commit_choose_json_form(const part_merge_request *merging, const commit_request *request,
                             result_form *whole, failure *why);

#endif
