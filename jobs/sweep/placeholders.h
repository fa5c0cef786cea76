/* {NAME} in the words of the command. Other braces, as in JSON or awk, stay as they are. */
#ifndef JOBS_SWEEP_PLACEHOLDERS_H
#define JOBS_SWEEP_PLACEHOLDERS_H

#include "sweep/point.h"

/* Returns the word with the point's values in it, which the caller frees. An unknown name refuses
 * the job, and gives NULL. */
char *placeholders_fill(mr_task *task, const char *word, member_list point);

#endif
