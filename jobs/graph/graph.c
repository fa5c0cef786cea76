#include "graph/graph.h"

void graph_state_free(void *state)
{
    graph_state *buffers = state;
    free(buffers->key.data);
    free(buffers->kept.data);
    free(state);
}

static mr_bytes node_part(void *state, mr_bytes key)
{
    (void)state;
    return mr_bytes_of(key.data, key.size - graph_rest_of(key).size);
}

mr_bytes graph_keep(mr_task *task, mr_bytes bytes)
{
    graph_state *buffers = mr_state(task);
    char *copy = job_buffer_reserve(task, &buffers->kept, bytes.size);
    return copy != NULL ? mr_bytes_of(memcpy(copy, bytes.data, bytes.size), bytes.size)
                        : mr_string("");
}

mr_job *graph_add_stage(mr_job *job, const char *name, mr_row_fn *map, mr_reduce_fn *reduce)
{
    mr_job *stage = mr_job_add_stage(job, name);
    mr_job_set_row_map(stage, map);
    mr_job_set_grouping(stage, node_part);
    mr_job_set_reduce(stage, reduce);
    return stage;
}
