/* Rows whose key is moved to the front for the shuffle, and put back in its place after it. */
#ifndef JOBS_TABLE_KEYED_ROWS_H
#define JOBS_TABLE_KEYED_ROWS_H

#include "table/projection.h"

/* Starts zeroed. */
typedef struct keyed_rows {
    projection shuffled; /* from the input */
    projection restored; /* from `shuffled` */
} keyed_rows;

void keyed_rows_free(keyed_rows *rows);

/* Once `shuffled` has its key: adds the input's other columns, and declares both schemas. */
void keyed_rows_declare(mr_job *job, keyed_rows *rows, const mr_schema *input);

/* The column of `view` that gives back this one of the input unchanged. It is added if need be. */
size_t projection_carry(mr_job *job, projection *view, const mr_schema *input, size_t column);

#endif
