/* A process as one rank: starting MPI, saying the outcome once, and leaving MPI, also after the
 * loss of a rank. */
#ifndef CLI_RANK_H
#define CLI_RANK_H

#include "supervisor/copies.h"
#include "worker/worker.h"

typedef struct rank_duty {
    void (*take_part)(void *context, comm_handle world, rank_status *supervisor, outcome *ending);
    /* Also called if it never took part. False if a thread is still busy: the process then ends. */
    bool (*clean_up)(void *context);
    void *context;
    job_command command;
    bool needs_one_rank; /* of copies with one job, the first runs it alone and the others end */
} rank_duty;

/* Returns the exit status. Without a launcher the rank is alone, and MPI is never started. */
int rank_serve(rank_duty duty, rank_status *supervisor);

/* Says what went wrong, if it is the one to speak, and returns the exit status. */
int speak_for_all(const failure *why, bool is_speaker);

#endif
