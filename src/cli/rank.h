/* A process as one rank: starting MPI, saying the outcome once, and leaving MPI, also after the
 * loss of a rank. */
#ifndef CLI_RANK_H
#define CLI_RANK_H

#include "worker/worker.h"

typedef struct rank_duty {
    void (*take_part)(void *context, comm_handle world, watch *guardian, outcome *ending);
    /* Also called if it never took part. False if a thread is still busy: the process then ends. */
    bool (*clean_up)(void *context);
    void *context;
} rank_duty;

/* Returns the exit status. Without a launcher the rank is alone, and MPI is never started. */
int rank_serve(rank_duty duty, watch *guardian);

/* A launcher ends every copy once one fails, so only the one that speaks may fail. */
int speak_for_all(const failure *why, bool is_speaker);

#endif
