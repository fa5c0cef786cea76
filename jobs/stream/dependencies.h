/* What a command's scripts name in turn: other scripts, Python modules and variables. */
#ifndef JOBS_STREAM_DEPENDENCIES_H
#define JOBS_STREAM_DEPENDENCIES_H

#include <millrace/program.h>

#define STREAM_SCRIPT_NAMES "*.@(py|pyz|sh|bash|awk|sed|p[lm]|rb|[Rr]|jl|lua|js|php|tcl|jq|jar)"
#define STREAM_SOURCES "@(.|source)"

/* Starts zeroed but for `job`. */
typedef struct stream_dependencies {
    mr_job *job;
    char **paths;
    size_t count;
} stream_dependencies;

void stream_dependencies_add(stream_dependencies *all, const char *script);

/* Makes the job depend on the scripts, and on all that they and the command name. Frees the list.
 */
void stream_dependencies_declare(stream_dependencies *all, const char *command);

#endif
