/* How pairs are partitioned and sorted, and how they become rows of the result. */
#ifndef JOBS_STREAM_KEYS_H
#define JOBS_STREAM_KEYS_H

#include "stream/plan.h"

/* Sets the job's partitioner, and returns what sends a pair to the shuffle. */
mr_row_fn *stream_keys_set_up(mr_job *job, const stream_plan *plan);

/* Turns a pair that came through the shuffle back into the one that was sent. */
void stream_keys_restore(const stream_plan *plan, mr_bytes *key, mr_bytes *value);

/* Emits a row of the result. */
void stream_emit_row(mr_task *task, mr_bytes key, mr_bytes value);

/* The partition of a key as the mapper printed it. Under Hadoop's arguments it is Hadoop's. */
uint32_t stream_partition(void *state, mr_bytes key, uint32_t partitions);

/* Memory for one pair. Emitting may run a combiner, which emits too, so calls cannot share any. */
typedef struct pair_space {
    char *data;
    char small[1024];
} pair_space;

static inline char *pair_space_take(mr_task *task, pair_space *space, size_t size)
{
    space->data = size <= sizeof space->small ? space->small : malloc(size);
    if (space->data == NULL) {
        mr_fail(task, "out of memory");
    }
    return space->data;
}

static inline void pair_space_release(pair_space *space)
{
    if (space->data != space->small) {
        free(space->data);
    }
}

static inline char *put_bytes(char *out, mr_bytes bytes)
{
    return bytes.size > 0 ? mempcpy(out, bytes.data, bytes.size) : out;
}

#endif
