/* Whether the copies that MPI connects were given one job. A script under mpirun can give each its
 * own command. */
#ifndef SUPERVISOR_COPIES_H
#define SUPERVISOR_COPIES_H

#include "base/options.h"
#include "comm/comm.h"

typedef struct job_command {
    const char *name;
    const options *given;
    const string_list *inputs;
} job_command;

typedef enum copies_relation {
    COPIES_ONE_JOB,
    COPIES_SEPARATE_JOBS, /* each has an output of its own */
    COPIES_CONFLICT       /* which is a refusal */
} copies_relation;

/* Collective. If it fails, the other copies may still be waiting. */
bool copies_compare(job_command command, comm_handle world, uint32_t ranks,
                    copies_relation *relation, failure *why);

#endif
