#include "graph/chunk.h"

#include <endian.h>

enum {
    LEAST_BUCKETS = 4096
};

void chunk_begin(mr_task *task)
{
    chunk_writer *chunk = graph_new_local(task, sizeof *chunk);
    if (chunk != NULL) {
        chunk->task = task;
        chunk->options = &((const graph_state *)mr_state(task))->options;
    }
}

name_key chunk_integer_name(int64_t number)
{
    return (name_key){htobe64((uint64_t)number ^ INTEGER_NAME_BIAS), NULL, sizeof number};
}

bool chunk_name(const chunk_writer *chunk, mr_bytes text, name_key *name)
{
    int64_t number = 0;
    if (!chunk->options->integer_nodes) {
        *name = name_key_of(text);
    } else if (graph_parse_integer(text, &number)) {
        *name = chunk_integer_name(number);
    } else {
        mr_refuse(chunk->task, "--integer-nodes: the node \"%.*s\" in %s is no 64-bit integer",
                  GRAPH_SHOW(text),
                  (chunk->part & PART_LINKED) != 0 ? "a crawl" : mr_path(chunk->task));
        return false;
    }
    return true;
}

static void emit_edges(chunk_writer *chunk)
{
    size_t count = chunk->edge_count;
    size_t weights = (chunk->flags & EDGES_WEIGHTED) != 0 ? count * sizeof(double) : 0;
    if (count > 0) {
        chunk->row[0] = chunk->flags;
        memcpy(chunk->row + 1 + 2 * count, chunk->weights, weights);
        graph_emit(chunk->task,
                   graph_key(KIND_CHUNK, mr_task_number(chunk->task), chunk->part | PART_EDGES),
                   chunk->row, (1 + 2 * count) * sizeof *chunk->row + weights);
        mr_add_global(chunk->task,
                      (chunk->part & PART_LINKED) != 0 ? GRAPH_EDGES_LINKED : GRAPH_EDGES_READ,
                      MR_SUM, (double)((chunk->flags & EDGES_UNDIRECTED) != 0 ? 2 * count : count));
    }
    if (weights > 0) {
        mr_add_global(chunk->task, GRAPH_IS_WEIGHTED, MR_MAX, 1);
    }
    chunk->edge_count = 0;
}

static inline uint32_t find_root(uint32_t *parents, uint32_t node)
{
    uint32_t parent = parents[node];
    while (parents[parent] != parent) {
        parent = parents[node] = parents[parents[parent]];
        node = parent;
        parent = parents[node];
    }
    return parent;
}

static void connect_ends(chunk_writer *chunk, const uint32_t *ends, size_t count)
{
    uint32_t *parents = (uint32_t *)(void *)job_buffer_reserve(
        chunk->task, &chunk->parents, chunk->names.count * sizeof *parents);
    for (; parents != NULL && chunk->parent_count < chunk->names.count; chunk->parent_count++) {
        parents[chunk->parent_count] = chunk->parent_count;
    }
    for (size_t i = 0; parents != NULL && i < count; i++) {
        if (parents[ends[2 * i]] != parents[ends[2 * i + 1]]) {
            uint32_t a = find_root(parents, ends[2 * i]);
            uint32_t b = find_root(parents, ends[2 * i + 1]);
            uint32_t root = a < b ? a : b;
            parents[a] = parents[b] = parents[ends[2 * i]] = parents[ends[2 * i + 1]] = root;
        }
    }
}

/* An edge from each node to its root connects the same nodes as all the chunk's edges did. */
static void emit_forest(chunk_writer *chunk)
{
    uint32_t *parents = (uint32_t *)(void *)chunk->parents.data;
    chunk->flags = EDGES_UNDIRECTED;
    for (uint32_t node = 0; node < chunk->parent_count; node++) {
        parents[node] = parents[parents[node]]; /* a parent has a smaller number */
        chunk->row[1 + 2 * chunk->edge_count] = node;
        chunk->row[2 + 2 * chunk->edge_count] = parents[node];
        chunk->edge_count += parents[node] != node;
        if (chunk->edge_count == CHUNK_ROW_EDGES) {
            emit_edges(chunk);
        }
    }
    chunk->parent_count = 0;
}

static void emit_names(const chunk_writer *chunk)
{
    mr_task *task = chunk->task;
    const name_table *names = &chunk->names;
    uint64_t buckets = mr_partition_count(task);
    buckets *= (LEAST_BUCKETS + buckets - 1) / buckets;
    int64_t own_key = graph_key(KIND_CHUNK, mr_task_number(task), chunk->part);
    int64_t key = 0;
    graph_row row = {0};
    for (size_t i = 0; i < names->capacity; i++) {
        const name_slot *slot = &names->slots[i];
        if (slot->size == 0) {
            continue;
        }
        uint32_t bucket = (uint32_t)((name_table_hash(names, slot) >> 32) * buckets >> 32);
        if (row.size == 0 || row.size >= GRAPH_ROW_SIZE ||
            key != graph_key(KIND_BUCKET, bucket, 0)) {
            graph_row_emit(task, key, &row);
            key = graph_key(KIND_BUCKET, bucket, 0);
            graph_row_add(task, &row, &own_key, sizeof own_key);
        }
        graph_row_add(task, &row, &slot->number, sizeof slot->number);
        graph_row_add_name(task, &row, name_table_name(names, slot));
    }
    graph_row_emit(task, key, &row);
    free(row.memory.data);
}

static void close_chunk(chunk_writer *chunk)
{
    if (!chunk->options->uses_weights) {
        emit_forest(chunk);
    }
    emit_edges(chunk);
    emit_names(chunk);
    name_table_free(&chunk->names);
    chunk->part += PART_NEXT_CHUNK;
}

static void close_if_full(chunk_writer *chunk)
{
    if (name_table_size(&chunk->names, (size_t)2 * CHUNK_QUEUE) > mr_size_limit(chunk->task)) {
        close_chunk(chunk);
    }
}

void chunk_flush(chunk_writer *chunk)
{
    uint32_t *ends = chunk->row + 1 + 2 * chunk->edge_count;
    size_t count = chunk->queued;
    chunk->queued = 0;
    if (count == 0 ||
        !name_table_number(chunk->task, &chunk->names, chunk->queue, 2 * count, ends)) {
        return;
    }
    if (chunk->options->uses_weights) {
        chunk->edge_count += count;
    } else {
        connect_ends(chunk, ends, count);
    }
    if (chunk->edge_count + CHUNK_QUEUE > CHUNK_ROW_EDGES) {
        emit_edges(chunk);
    }
    close_if_full(chunk);
}

void chunk_add_node(chunk_writer *chunk, name_key name)
{
    uint32_t unused;
    chunk_flush(chunk);
    name_table_number(chunk->task, &chunk->names, &name, 1, &unused);
    close_if_full(chunk);
}

void chunk_set_flags(chunk_writer *chunk, uint32_t flags)
{
    if (flags != chunk->flags) {
        chunk_flush(chunk);
        emit_edges(chunk);
        chunk->flags = flags;
    }
}

void chunk_end(mr_task *task)
{
    chunk_writer *chunk = mr_local(task);
    if (chunk != NULL) {
        if (!mr_should_stop(task)) {
            close_chunk(chunk);
        }
        name_table_free(&chunk->names);
        free(chunk->parents.data);
        free(chunk);
    }
}
