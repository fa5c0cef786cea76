#include "graph/graph.h"

#include <endian.h>

#include "graph/chunk.h"
#include "graph/input.h"
#include "graph/links.h"
#include "graph/numbering.h"
#include "graph/tiles.h"
#include "setup.h"

static void free_state(void *context)
{
    graph_state *state = context;
    if (state != NULL) {
        free(state->key.data);
        free(state->row.data);
        free(state->kept.data);
        free(state);
    }
}

void *graph_new_local(mr_task *task, size_t size)
{
    void *local = calloc(1, size);
    if (local == NULL) {
        mr_fail(task, "out of memory");
    }
    mr_set_local(task, local);
    return local;
}

mr_bytes graph_keep(mr_task *task, mr_bytes bytes)
{
    graph_state *state = mr_state(task);
    char *copy = job_buffer_reserve(task, &state->kept, bytes.size);
    return copy != NULL ? mr_bytes_of(memcpy(copy, bytes.data, bytes.size), bytes.size)
                        : mr_string("");
}

mr_bytes graph_result_name(const mr_task *task, mr_bytes name, int64_t *number)
{
    if (!((const graph_state *)mr_state(task))->options.integer_nodes) {
        return name;
    }
    *number = (int64_t)(be64toh((uint64_t)mr_as_int(name)) ^ INTEGER_NAME_BIAS);
    return mr_bytes_of(number, sizeof *number);
}

mr_type graph_result_type(const graph_state *state)
{
    return state->options.integer_nodes ? MR_INT64 : MR_BYTES;
}

static uint32_t partition_of_owner(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    uint32_t chunk = graph_kind_of(key) == KIND_CHUNK ? graph_part_of(key) / PART_NEXT_CHUNK : 0;
    return (graph_owner_of(key) + chunk) % partitions;
}

static void use_graph_keys(mr_job *stage)
{
    mr_job_set_types(stage, MR_INT64, MR_BYTES);
    mr_job_set_partitioner(stage, partition_of_owner);
}

mr_job *graph_add_stage(mr_job *job, const char *name, mr_row_fn *map, mr_reduce_fn *reduce)
{
    mr_job *stage = mr_job_add_stage(job, name);
    use_graph_keys(stage);
    mr_job_set_row_map(stage, map);
    mr_job_set_reduce(stage, reduce);
    return stage;
}

void graph_add_options(mr_job *job)
{
    mr_job_add_option(job, "from", 0, "COLUMN", "Where edges start: a name, or a number from 1");
    mr_job_add_option(job, "to", 0, "COLUMN", "Where edges end");
    mr_job_add_option(job, "weight", 0, "COLUMN", "The weights of edges (default: none)");
    mr_job_add_option(job, "undirected", 0, NULL, "Each edge goes both ways");
    mr_job_add_option(job, "integer-nodes", 0, NULL, "Nodes are int64, in numeric order");
    mr_job_add_table_options(job);
}

graph_state *graph_set_up(mr_job *job, size_t state_size, bool only_connections)
{
    graph_state *state = job_new_state(job, state_size, free_state);
    if (state == NULL) {
        return NULL;
    }
    state->options = (graph_options){
        .columns = {mr_job_option(job, "from"), mr_job_option(job, "to"),
                    only_connections ? NULL : mr_job_option(job, "weight")},
        .undirected = job_has_option(job, "undirected"),
        .no_header = job_has_option(job, "no-header"),
        .integer_nodes = job_has_option(job, "integer-nodes"),
        .uses_weights = !only_connections,
    };
    state->read = job;
    use_graph_keys(job);
    mr_job_set_hooks(job, MR_MAP, chunk_begin, chunk_end);
    mr_job_prefer_large_splits(job);
    graph_read_text(job);
    graph_read_tables(job);
    links_add_stage(job);
    numbering_add_stages(job);
    state->edges = tiles_add_stage(job);
    return state;
}
