/* A command's standard output, read in blocks of any size and emitted as a pair a line. */
#ifndef JOBS_STREAM_LINES_H
#define JOBS_STREAM_LINES_H

#include "buffer.h"

/* Starts zeroed but for the role. Its owner frees `partial.data`. */
typedef struct stream_lines {
    const char *role;
    job_buffer partial;  /* the line that has not ended yet */
    size_t partial_size; /* past the size limit it is only measured, for the refusal */
} stream_lines;

void stream_lines_add(stream_lines *lines, mr_task *task, mr_bytes block);

/* Emits a last line that has no line end. */
void stream_lines_finish(stream_lines *lines, mr_task *task);

#endif
