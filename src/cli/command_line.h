/* A job's command line, and its --help. */
#ifndef CLI_COMMAND_LINE_H
#define CLI_COMMAND_LINE_H

#include <millrace/types.h>

/* Gives the job its options, arguments and inputs. A mistake becomes the job's error. */
void command_line_parse(mr_job *job, int argc, char **argv);

/* Answers --help or --version, if one was given, and returns whether it was. */
bool command_line_answer(const mr_job *job, const char *program);

#endif
