/* The last step of map: finds each pair's partition, and buffers it for the map output. */
#ifndef TASK_ROUTER_H
#define TASK_ROUTER_H

#include "shuffle/map_buffer.h"
#include "shuffle/range_partitioner.h"
#include "task/task.h"

typedef struct router {
    const pass *shared;
    mr_task *task; /* whose place in its block breaks ties between equal keys */
    input_place block_place;
    key_order order;
    range_partitioner *key_ranges;
    map_buffer pending;
    buffer packed;
} router;

/* The caller sets up `pending`. Release it even if this fails. */
bool router_init(router *routing, const pass *shared, mr_task *task, failure *why);
void router_release(router *routing);

static inline input_place router_place(const router *routing)
{
    return (input_place){routing->block_place.split,
                         routing->block_place.position + routing->task->record_offset};
}

record_sink router_sink(router *routing);

/* Zeroed unless the job's batches can be kept whole. */
batch_sink router_batch_sink(router *routing);

#endif
