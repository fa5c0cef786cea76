/* What the setup functions of the built-in jobs share. */
#ifndef JOBS_SETUP_H
#define JOBS_SETUP_H

#include <stdlib.h>

#include <millrace/millrace.h>

/* Gives the job a zeroed state; or fails the job and returns NULL. */
static inline void *job_new_state(mr_job *job, size_t size, void (*destroy)(void *state))
{
    void *state = calloc(1, size);
    if (state == NULL) {
        mr_job_fail(job, "out of memory");
    }
    mr_job_set_state(job, state, destroy);
    return state;
}

static inline bool job_has_option(const mr_job *job, const char *name)
{
    return mr_job_option(job, name) != NULL;
}

/* A partitioner for a job whose one reducer must see everything. */
static inline uint32_t first_partition(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state, (void)key, (void)partitions;
    return 0;
}

#endif
