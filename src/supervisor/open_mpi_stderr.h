/* Open MPI complains of a dead peer from every survivor, and no setting stops it. So a rank's
 * standard error goes through its supervisor, which drops those lines. */
#ifndef SUPERVISOR_OPEN_MPI_STDERR_H
#define SUPERVISOR_OPEN_MPI_STDERR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct stderr_filter {
    int from_rank; /* -1 where nothing is filtered, or nothing more will come */
    int to_supervisor;
    bool drops_blank_line;
    size_t held; /* the start of a line that may turn out to be noise */
    char text[64 * 1024];
} stderr_filter;

/* Before the fork. Where it is not `wanted`, or cannot be made, the rank writes directly. */
stderr_filter open_mpi_stderr_open(bool wanted);

/* After the fork, in both processes. */
void open_mpi_stderr_connect(stderr_filter *filter, bool is_rank);

/* Passes on what is waiting. Call it again soon, unless it is the `last` time. */
void open_mpi_stderr_drain(stderr_filter *filter, bool last);

#endif
