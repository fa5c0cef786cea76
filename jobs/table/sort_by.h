/* The part of the sort job that sorts a table by its columns. */
#ifndef JOBS_TABLE_SORT_BY_H
#define JOBS_TABLE_SORT_BY_H

#include <millrace/millrace.h>

/* Reads --by and --limit, and describes the whole job. */
void sort_by_setup(mr_job *job);

#endif
