/* Where grep's command line differs from that of other jobs, or from GNU grep's. */
#ifndef JOBS_GREP_COMMAND_LINE_H
#define JOBS_GREP_COMMAND_LINE_H

#include <millrace/program.h>

/* Refuses the job if its -o reads like GNU's --only-matching. */
void grep_check_output_option(mr_job *job, const mr_command_line *typed);

/* The one input, if there is only one and it is a regular file; otherwise NULL. */
const char *grep_only_file(const mr_job *job, const mr_command_line *typed);

#endif
