/* Memory that a job keeps from one call to the next, to build keys and values in. */
#ifndef JOBS_BUFFER_H
#define JOBS_BUFFER_H

#include <stdlib.h>

#include <millrace/task.h>

/* Starts zeroed. Its owner frees `data`. */
typedef struct job_buffer {
    char *data;
    size_t capacity;
} job_buffer;

/* Returns at least `size` bytes, with their contents kept; or fails the task and returns NULL. */
static inline char *job_buffer_reserve(mr_task *task, job_buffer *space, size_t size)
{
    if (size >= space->capacity) {
        size_t capacity = size + size / 2 + 256;
        char *data = realloc(space->data, capacity);
        if (data == NULL) {
            mr_fail(task, "out of memory");
            return NULL;
        }
        *space = (job_buffer){data, capacity};
    }
    return space->data;
}

#endif
