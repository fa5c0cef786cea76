/* Noticing a command that fails before the end of a pipeline.
 *
 * A shell reports only a pipeline's last command. Its pipefail option does not serve: dash lacks
 * it, and it cannot tell a failure from a writer whose reader had read enough. So each command that
 * a pipe follows gets a subshell, which has stream-keeper check how it ended. */
#ifndef JOBS_STREAM_PIPELINES_H
#define JOBS_STREAM_PIPELINES_H

/* The text for sh -c, which the caller frees. NULL without memory. */
char *stream_pipelines_add_checks(const char *command);

#endif
