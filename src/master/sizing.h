/* The defaults of --split-size and --reducers, and the size of the sample for a total order. */
#ifndef MASTER_SIZING_H
#define MASTER_SIZING_H

#include "job/settings.h"

/* What a rank's source is taken to hold. */
#define UNKNOWN_SOURCE_BYTES (UINT64_C(4) << 20)

uint64_t sizing_split_size(const mr_job *job, const settings *chosen, uint64_t input_bytes,
                           uint32_t ranks);
uint32_t sizing_partitions(const mr_job *stage, const settings *chosen, uint64_t input_bytes,
                           uint32_t ranks);

/* How many blocks to sample of a split that is this share of the input. */
uint32_t sizing_sample_blocks(double share, uint32_t partitions);

#endif
