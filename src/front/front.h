/* The front process of a job under --ranks. It stays outside MPI, and owns the terminal, the
 * standard streams, the signals and the exit status. */
#ifndef FRONT_FRONT_H
#define FRONT_FRONT_H

#include "front/front_dir.h"

typedef struct front_job {
    const options *given;
    const string_list *inputs;
    bool runs_once; /* it hands its rows to the program, so it cannot start over */
} front_job;

/* The value of --ranks, or else of MILLRACE_RANKS, if this process is to be a front process;
 * otherwise NULL, and it is a rank. After --ranks 1 it is taken to have no launcher. */
const char *front_wanted_ranks(const options *given);

/* Runs this program as `ranks` ranks until the job has an outcome, which it leaves in `why`. */
void front_run(const front_job *job, const char *ranks, failure *why);

/* In a rank: gives it the streams among its inputs. One that runs alone copies them itself, to
 * `copies`, which the caller closes. */
bool front_prepare_rank(const front_job *job, front_dir *copies, failure *why);

#endif
