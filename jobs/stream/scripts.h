/* Finding the scripts that a shell command names. */
#ifndef JOBS_STREAM_SCRIPTS_H
#define JOBS_STREAM_SCRIPTS_H

#include <millrace/program.h>

/* Makes the job depend on each, and on what they name. Other files are left out, since a command
 * may write to them. */
void stream_scripts_declare(mr_job *job, const char *command);

/* Likewise for a shipped file, or each file of a shipped folder. */
void stream_scripts_declare_shipped(mr_job *job, const char *path);

/* Whether the command starts with the bare name of a program that is in the working folder and not
 * on PATH. Hadoop finds such a one, and a shell does not. */
bool stream_scripts_needs_folder(const char *command);

#endif
