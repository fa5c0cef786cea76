/* The defaults of --split-size and --reducers, and the size of the sample for a total order. */
#ifndef MASTER_SIZING_H
#define MASTER_SIZING_H

#include "job/settings.h"

void sizing_choose(const mr_job *job, const settings *chosen, uint64_t input_bytes, uint32_t ranks,
                   uint64_t *split_size, uint32_t *partitions);

/* How many blocks of each split to sample. */
uint32_t sizing_sample_blocks(uint32_t splits, uint32_t partitions);

#endif
