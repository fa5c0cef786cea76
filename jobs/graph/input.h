/* The first stage's maps, which add the edges of each kind of input to the task's chunk. */
#ifndef JOBS_GRAPH_INPUT_H
#define JOBS_GRAPH_INPUT_H

#include <millrace/job.h>

/* text.c: edge lists, Matrix Market files, and results of pairs. */
void graph_read_text(mr_job *job);

/* table.c: all that the table formats read. */
void graph_read_tables(mr_job *job);

#endif
