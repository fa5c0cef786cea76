#include "task/router.h"

#include <inttypes.h>

#include "base/hash_key.h"
#include "base/random.h"
#include "record/packed_batch.h"

bool router_init(router *routing, const pass *shared, mr_task *task, failure *why)
{
    const mr_job *job = shared->job;
    *routing = (router){.shared = shared, .task = task, .order = job_key_order(job)};
    if (job->arrangement != MR_TOTAL_ORDER) {
        return true;
    }
    routing->key_ranges = range_partitioner_new(&routing->order, shared->boundaries,
                                                !job_groups_values(job) && job->group == NULL, why);
    return routing->key_ranges != NULL;
}

void router_release(router *routing)
{
    range_partitioner_free(routing->key_ranges);
    map_buffer_release(&routing->pending);
    buffer_free(&routing->packed);
}

static bool route_by_hash(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    router *routing = context;
    uint64_t hash = hash_key(key_group(&routing->order, key));
    return map_buffer_add(&routing->pending,
                          (uint32_t)scale_below(hash, routing->pending.partitions),
                          (record){key, value}, why);
}

static bool route_by_range(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    router *routing = context;
    return map_buffer_add(&routing->pending,
                          range_partitioner_find(routing->key_ranges, key, router_place(routing)),
                          (record){key, value}, why);
}

static bool route_by_split(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    router *routing = context;
    const pass *shared = routing->shared;
    uint32_t partition =
        partition_of_split(routing->block_place.split, shared->splits, shared->partitions);
    return map_buffer_add(&routing->pending, partition, (record){key, value}, why);
}

/* The key is the number of a block of dense keys. */
static bool route_by_block(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    router *routing = context;
    return map_buffer_add(&routing->pending,
                          (uint32_t)(load_u64(key.data) % routing->pending.partitions),
                          (record){key, value}, why);
}

/* Such a job's rows have an empty key, so any other key marks a packed batch. */
static bool route_batch(void *context, const mr_batch *batch, failure *why)
{
    enum {
        LEAST_ROWS = 64 /* that repay a block of their own */
    };
    router *routing = context;
    const pass *shared = routing->shared;
    if (batch->rows < LEAST_ROWS || batch->schema->count == 0 ||
        packed_batch_size(batch) > routing->task->size_limit / 4) {
        task_emit_encoded(routing->task, batch);
        return !failure_is_set(why);
    }
    buffer_clear(&routing->packed);
    batch_pack(batch, &routing->packed);
    record pair = {mr_string("B"), buffer_bytes(&routing->packed)};
    uint32_t partition =
        partition_of_split(routing->block_place.split, shared->splits, shared->partitions);
    return buffer_check(&routing->packed, why) && map_buffer_flush(&routing->pending, why) &&
           map_buffer_add_alone(&routing->pending, partition, &pair, (uint32_t)batch->rows, why);
}

batch_sink router_batch_sink(router *routing)
{
    return (batch_sink){job_packs_batches(routing->shared->job) ? route_batch : NULL, routing};
}

static bool route_by_partitioner(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    router *routing = context;
    const mr_job *job = routing->shared->job;
    uint32_t partitions = routing->pending.partitions;
    uint32_t partition = job->partitioner(job->state, key, partitions);
    if (partition >= partitions) {
        return fail(why, "the partitioner chose %" PRIu32 ", but there are %" PRIu32 " partitions",
                    partition, partitions);
    }
    return map_buffer_add(&routing->pending, partition, (record){key, value}, why);
}

record_sink router_sink(router *routing)
{
    const mr_job *job = routing->shared->job;
    if (job->dense_aggregate != 0) {
        return (record_sink){route_by_block, routing};
    }
    if (job->arrangement == MR_TOTAL_ORDER) {
        return (record_sink){route_by_range, routing};
    }
    if (job->arrangement == MR_INPUT_ORDER) {
        return (record_sink){route_by_split, routing};
    }
    return (record_sink){job->partitioner != NULL ? route_by_partitioner : route_by_hash, routing};
}
