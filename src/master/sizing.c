#include "master/sizing.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/quantity.h"
#include "job/job.h"
#include "task/sampler.h"

/* Enough tasks that the last one of a phase, for which the others wait, is a small share of it. */
#define SPLITS_PER_RANK 32
/* Each split of a joined array emits a partial result, which may be a good part of its own size. */
#define ARRAY_SPLITS_PER_RANK 8
#define LARGE_SPLITS_PER_RANK 2
#define LEAST_SPLIT (256 * KIB)
#define LEAST_ASKED_SPLIT 64
#define MOST_SPLIT (64 * MIB)

#define LEAST_PARTITIONS_PER_RANK 4
#define MOST_PARTITIONS_PER_RANK 64
/* A partition of this size is sorted and gathered within the cache. */
#define CACHED_PARTITION (16 * MIB)
/* Each partition costs a file and a sync, which less input than this does not repay. */
#define LEAST_INPUT_PER_PARTITION MIB
/* Map's buffer must hold a block of about this size for each partition. */
#define LEAST_BLOCK KIB

/* A job that plans by its input alone has costly tasks, such as processes. */
#define LEAST_COSTLY_SPLIT (4 * MIB)
#define MOST_COSTLY_PARTITIONS 4096

/* What every rank keeps for each rank, split and partition, and what the master keeps besides. */
#define RANK_BYTES (150 + 8 * KIB)
#define SPLIT_BYTES 24
#define PARTITION_BYTES 32
#define MASTER_RANK_BYTES (16 * KIB)
#define MASTER_SPLIT_BYTES 200
#define MASTER_PARTITION_BYTES 500
/* This much of those tables counts as the program's own memory. */
#define TABLE_ALLOWANCE (8 * MIB)

static uint64_t split_size_for(const mr_job *job, uint64_t input_bytes, uint32_t ranks)
{
    if (job->splits_per_rank > 0) {
        return clamp_u64(divide_up(input_bytes, (uint64_t)ranks * job->splits_per_rank),
                         LEAST_ASKED_SPLIT, MOST_SPLIT);
    }
    uint64_t per_rank = job_joins_datasets(job) ? ARRAY_SPLITS_PER_RANK : SPLITS_PER_RANK;
    per_rank = job->prefers_large_splits ? LARGE_SPLITS_PER_RANK : per_rank;
    uint64_t size = clamp_u64(input_bytes / ranks / per_rank, LEAST_SPLIT, MOST_SPLIT);
    return divide_up(size, 64 * KIB) * 64 * KIB;
}

static uint32_t partitions_for(const mr_job *job, uint64_t input_bytes, uint32_t ranks,
                               const memory_budget *memory)
{
    /* Pinned partitions cannot move to an idle rank, and each costs every round a wave. */
    uint64_t for_balance =
        min_u64((uint64_t)ranks * (job->is_pinned ? 1 : LEAST_PARTITIONS_PER_RANK),
                divide_up(input_bytes, LEAST_INPUT_PER_PARTITION));
    uint64_t for_cache = input_bytes / CACHED_PARTITION / (job->is_pinned ? 4 : 1);
    /* Two thirds full on average, so that nearly every one fits in a receive buffer. */
    uint64_t for_memory = divide_up(input_bytes, memory->receive_buffer / 3 * 2);
    if (job->arrangement == MR_INPUT_ORDER) {
        for_cache = for_memory = input_bytes / GIB; /* nothing is sorted */
    } else if (job->aggregate != 0 || job->combine != NULL) {
        for_memory /= 2; /* pairs probably shrink, whereas rows often have a key each */
    } else if (job_joins_datasets(job) && job->result_arrays.count > 0) {
        for_cache /= 4; /* partial results are usually far smaller than the input */
    }
    uint64_t count = max_u64(min_u64(for_cache, (uint64_t)ranks * MOST_PARTITIONS_PER_RANK),
                             min_u64(for_memory, memory->staging / LEAST_BLOCK));
    count = max_u64(count, max_u64(for_balance, (uint64_t)ranks * job->partitions_per_rank));
    if (count > ranks) {
        count = divide_up(count, ranks) * ranks;
    }
    return (uint32_t)clamp_u64(count, 1, MOST_REDUCERS);
}

uint64_t sizing_split_size(const mr_job *job, const settings *config, uint64_t input_bytes,
                           uint32_t ranks)
{
    if (config->split_size > 0) {
        return config->split_size;
    }
    if (job->split_count > 0) {
        return max_u64(divide_up(input_bytes, job->split_count), 1);
    }
    return job->plans_by_input ? max_u64(split_size_for(job, input_bytes, 2), LEAST_COSTLY_SPLIT)
                               : split_size_for(job, input_bytes, ranks);
}

uint64_t sizing_rank_share(const mr_job *job, const settings *config, uint64_t input_bytes,
                           uint32_t ranks)
{
    if (job_has_farm(job)) {
        return UINT64_MAX; /* its table is read whole */
    }
    uint64_t share = input_bytes / (job->plans_by_input ? 2 : ranks);
    return config->split_size > 0 ? min_u64(share, config->split_size) : share;
}

uint64_t sizing_stream_memory(const mr_job *job, const settings *config)
{
    return job->plans_by_input ? 256 * MIB : config->memory.total;
}

uint32_t sizing_partitions(const mr_job *stage, const settings *config, uint64_t input_bytes,
                           uint32_t ranks)
{
    if (config->reducers > 0) {
        return config->reducers;
    }
    return stage->root->plans_by_input
               ? (uint32_t)clamp_u64(divide_up(input_bytes, CACHED_PARTITION), 1,
                                     MOST_COSTLY_PARTITIONS)
               : partitions_for(stage, input_bytes, ranks, &config->memory);
}

uint32_t sizing_sample_blocks(double share, uint32_t partitions)
{
    return (uint32_t)max_u64((uint64_t)llround((double)sampler_total_blocks(partitions) * share),
                             1);
}

size_t sizing_boundary_memory(const memory_budget *memory)
{
    return max_u64(memory->total / 64, 2 * MIB);
}

static uint64_t beyond_allowance(uint64_t bytes)
{
    return bytes - min_u64(bytes, TABLE_ALLOWANCE);
}

bool sizing_charge_tables(const table_counts *counts, const memory_budget *memory,
                          table_charge *charge, failure *why)
{
    uint64_t each = counts->ranks * RANK_BYTES + counts->splits * SPLIT_BYTES +
                    counts->partitions * PARTITION_BYTES;
    uint64_t master = each + counts->file_bytes + counts->ranks * MASTER_RANK_BYTES +
                      counts->splits * MASTER_SPLIT_BYTES +
                      counts->partitions * MASTER_PARTITION_BYTES;
    *charge = (table_charge){beyond_allowance(master), beyond_allowance(each)};
    uint64_t room = memory->store / 4 * 3;
    if (charge->master <= room) {
        return true;
    }
    double needed = (double)memory->total * (double)charge->master / (double)room;
    return refuse(why,
                  "keeping track of %" PRIu64 " files, %" PRIu64 " splits and %" PRIu64
                  " reducers takes %s, too much for --memory %s: give --memory %.0fM or more, fewer"
                  " --reducers or a larger --split-size",
                  counts->files, counts->splits, counts->partitions,
                  quantity_show_size(master).text, quantity_show_size(memory->total).text,
                  ceil(needed / (double)MIB) + 1);
}
