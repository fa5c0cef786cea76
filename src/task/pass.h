/* What every attempt of one pass over the input has in common. It never changes. */
#ifndef TASK_PASS_H
#define TASK_PASS_H

#include <stdatomic.h>

#include "job/job.h"
#include "job/settings.h"

typedef struct pass {
    const mr_job *job;
    const settings *chosen;
    uint32_t splits;
    uint32_t partitions;
    uint32_t sample_blocks; /* of each split, if this pass only samples keys; else 0 */
    mr_bytes boundaries;    /* for MR_TOTAL_ORDER */
} pass;

/* With MR_INPUT_ORDER each partition is a run of splits. */
static inline uint32_t partition_of_split(uint32_t split, uint32_t splits, uint32_t partitions)
{
    return (uint32_t)((uint64_t)split * partitions / splits);
}

static inline uint32_t first_split_of(uint32_t partition, uint32_t splits, uint32_t partitions)
{
    return (uint32_t)(((uint64_t)partition * splits + partitions - 1) / partitions);
}

#endif
