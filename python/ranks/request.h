/* The driver's request for one job. _job.py is the other side. */
#ifndef PYTHON_RANKS_REQUEST_H
#define PYTHON_RANKS_REQUEST_H

#include "attempt.h"

/* All of it points into the frame, which must outlast the job. */
typedef struct request {
    const char *directory;
    const char *session_folder; /* all nodes share it */
    const char *cache_parent;   /* or "" for each node's scratch folder */
    cursor unused_caches;       /* their names */
    cursor job;
} request;

bool request_read(request *self, mr_bytes body, failure *why);

/* Makes a table job, or a job of Python functions with this state. NULL without memory. */
mr_job *request_make_job(const request *self, attempts *state);

#endif
