/* Noticing a command that fails before the end of a pipeline, or within a command substitution.
 *
 * A shell reports only a pipeline's last command. Its pipefail option does not serve: dash lacks
 * it, it cannot tell a failure from a writer whose reader had read enough, and it does not cover a
 * substitution. So each such writer gets a subshell, which has stream-keeper check how it ended. */
#ifndef JOBS_STREAM_PIPELINES_H
#define JOBS_STREAM_PIPELINES_H

#include <millrace/types.h>

/* The text for sh -c, which the caller frees. NULL without memory. */
char *stream_pipelines_add_checks(const char *command);

/* The part of the command that a check with this number is for. */
mr_bytes stream_pipelines_find(const char *command, int number, bool *is_substitution);

#endif
