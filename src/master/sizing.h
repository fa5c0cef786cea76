/* The defaults of --split-size and --reducers, and the size of the sample for a total order. */
#ifndef MASTER_SIZING_H
#define MASTER_SIZING_H

#include "job/settings.h"

/* What a rank's source is taken to hold. */
#define UNKNOWN_SOURCE_BYTES (UINT64_C(4) << 20)

uint64_t sizing_split_size(const mr_job *job, const settings *config, uint64_t input_bytes,
                           uint32_t ranks);

/* For index_settings. */
uint64_t sizing_rank_share(const mr_job *job, const settings *config, uint64_t input_bytes,
                           uint32_t ranks);
uint64_t sizing_stream_memory(const mr_job *job, const settings *config);

uint32_t sizing_partitions(const mr_job *stage, const settings *config, uint64_t input_bytes,
                           uint32_t ranks);

/* How many blocks to sample of a split that is this share of the input. */
uint32_t sizing_sample_blocks(double share, uint32_t partitions);

/* The most that the boundaries of a total order may take. */
size_t sizing_boundary_memory(const memory_budget *memory);

typedef struct table_counts {
    uint64_t files;
    uint64_t file_bytes; /* of the list of them */
    uint64_t ranks;
    uint64_t splits;
    uint64_t partitions;
} table_counts;

/* By how much a rank's bookkeeping shrinks its memory for map output. */
typedef struct table_charge {
    uint64_t master;
    uint64_t worker;
} table_charge;

/* Refuses a stage whose bookkeeping would leave too little. */
bool sizing_charge_tables(const table_counts *counts, const memory_budget *memory,
                          table_charge *charge, failure *why);

#endif
