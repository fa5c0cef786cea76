/* What every attempt of one pass over the input has in common. It never changes. */
#ifndef TASK_PASS_H
#define TASK_PASS_H

#include <stdatomic.h>

#include "job/job.h"
#include "job/settings.h"
#include "task/globals.h"
#include "task/stage_output.h"

/* The rows of one run of a stage, as far as this rank holds them. */
typedef struct held_rows {
    uint32_t stage;
    stage_output *rows;
} held_rows;

typedef struct pass {
    const mr_job *job; /* the stage */
    const settings *config;
    uint32_t splits;
    uint32_t partitions;
    uint64_t bytes_per_rank; /* of input, if all take an equal share */
    bool only_samples;
    prescan_kind prescan; /* with one, the job may be unbound, and is not called */
    mr_bytes boundaries;  /* for MR_TOTAL_ORDER */

    uint64_t round;
    globals known;
    const mr_job *maker; /* of the rows that it reads */
    held_rows *held;     /* those rows, and the caches */
    size_t held_count;
    stage_output *rows_out; /* NULL for the stage that writes the result */
} pass;

/* NULL if the job keeps no rows of that stage. */
static inline stage_output *pass_rows_of(const pass *shared, uint32_t stage)
{
    for (size_t i = 0; i < shared->held_count; i++) {
        if (shared->held[i].stage == stage) {
            return shared->held[i].rows;
        }
    }
    return NULL;
}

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
