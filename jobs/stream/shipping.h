/* Hadoop's shipped files: a command runs in a new folder of its own that holds them. */
#ifndef JOBS_STREAM_SHIPPING_H
#define JOBS_STREAM_SHIPPING_H

#include <limits.h>

#include "stream/plan.h"

/* Reads -files, -archives and their older forms. A checkpoint depends on all that they name. */
void shipping_read_options(mr_job *job, stream_plan *plan);

/* Makes the step's first word one that is found from the command's folder. As in Hadoop, a file
 * there comes before PATH. */
void shipping_find_program(mr_job *job, stream_plan *plan, stream_step *step);

/* Gives "" if nothing is shipped. False if the task has failed, and there is no folder. */
bool shipping_make_folder(mr_task *task, const stream_step *step, char folder[PATH_MAX]);

/* It lasts as long as the plan. */
const char *stream_absolute(mr_job *job, stream_plan *plan, const char *path);

#endif
