/* Whether the copies of the program that MPI connects were given the same job. A script under
 * mpirun can give each its own command. */
#ifndef SUPERVISOR_COPIES_H
#define SUPERVISOR_COPIES_H

#include "base/options.h"

typedef struct command_digest {
    uint64_t command;
    uint64_t output; /* 0 if the rows are printed */
} command_digest;

typedef enum copies_relation {
    COPIES_ONE_JOB,
    COPIES_SEPARATE_JOBS, /* each has an output of its own */
    COPIES_CONFLICT
} copies_relation;

command_digest copies_digest(const char *job_name, const options *given, const string_list *inputs);

/* Sorts `all`. A conflict leaves a refusal in `why`. */
copies_relation copies_compare(command_digest *all, uint32_t ranks, failure *why);

#endif
