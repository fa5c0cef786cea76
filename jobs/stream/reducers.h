/* The reducers that need no command. Each also combines. */
#ifndef JOBS_STREAM_REDUCERS_H
#define JOBS_STREAM_REDUCERS_H

#include "stream/plan.h"

/* Each sets the job's combine and reduce, and returns what takes the mapper's pairs. */
mr_row_fn *stream_set_up_arithmetic(mr_job *job); /* sum, min, max and count */
mr_row_fn *stream_set_up_aggregate(mr_job *job);  /* Hadoop's Aggregate package */

#endif
