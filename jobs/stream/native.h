/* The options of stream that are Millrace's own. */
#ifndef JOBS_STREAM_NATIVE_H
#define JOBS_STREAM_NATIVE_H

#include "stream/plan.h"

void native_declare_options(mr_job *job);

/* The first of them that was given, or NULL. */
const char *native_option_given(const mr_job *job);

void native_read_options(mr_job *job, stream_plan *plan);

#endif
