/* Runs of merged rows, for when there are too many parts to merge at once. They share one file
 * that has no name, and so cannot outlive the process. */
#ifndef RESULT_READ_SPILL_H
#define RESULT_READ_SPILL_H

#include "result/read/source.h"

/* Starts zeroed. */
typedef struct spill_file {
    char *label; /* for messages; NULL until it is open */
    int fd;
    uint64_t size;
} spill_file;

typedef struct spill_run {
    uint64_t start;
    uint64_t end;
} spill_run;

/* Appends all the stream's rows, making the file in `folder` if need be. */
bool spill_write(spill_file *file, const char *folder, row_stream *rows, spill_run *run,
                 failure *why);

/* A run can be read once: its space is given back afterwards. */
row_source *spill_source_open(const spill_file *file, spill_run run, failure *why);

void spill_close(spill_file *file);

#endif
