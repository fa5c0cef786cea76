/* A whole process as one rank, for mr_main and the crawler: it starts the supervisor and MPI, runs
 * the program, prints the outcome once, and leaves MPI, also after the loss of a rank. */
#ifndef CLI_RANK_H
#define CLI_RANK_H

#include "base/options.h"
#include "worker/worker.h"

typedef struct rank_program {
    const char *name;
    const options *given;
    const string_list *inputs;
    bool is_refused;     /* its command line is wrong, so no ranks need be started to say so */
    bool runs_once;      /* see front_job */
    bool needs_one_rank; /* of copies with one job, the first runs it alone and the others end */
    void (*run)(void *context, comm_handle world, rank_status *supervisor, outcome *ending);
    /* Also called if it never ran. False if a thread is still busy: the process then ends. */
    bool (*clean_up)(void *context);
    void *context;
} rank_program;

/* Returns the exit status. Without a launcher the rank is alone, and MPI is never started. With
 * --ranks this process is the front process instead, and the ranks that it starts never return. */
int rank_main(const rank_program *program);

/* Prints the failure, if there is one, and returns its exit status. */
int rank_print_failure(const failure *why);

#endif
