/* A map task cuts its edges into chunks, each with as many names as its memory holds. Within a
 * chunk names have numbers of its own, so that each is shuffled once.
 *
 * A row of KIND_BUCKET is the chunk's key, then a uint32_t and a name for each of some names. A row
 * of edges is a uint32_t of flags, the two numbers of each edge, and then any weights. */
#ifndef JOBS_GRAPH_CHUNK_H
#define JOBS_GRAPH_CHUNK_H

#include "graph/graph.h"
#include "graph/name_table.h"

enum {
    EDGES_WEIGHTED = 1,
    EDGES_UNDIRECTED = 2,
    CHUNK_QUEUE = 256, /* edges whose names are looked up together */
    CHUNK_ROW_EDGES = 32 * 1024
};

/* With --integer-nodes a name is its number plus this, big-endian: bytes order as numbers do. */
#define INTEGER_NAME_BIAS (UINT64_C(1) << 63)

typedef struct chunk_writer {
    mr_task *task;
    const graph_options *options;
    uint32_t part;
    uint32_t flags;
    name_table names;
    job_buffer parents; /* of uint32_t: a union-find forest, where only connections count */
    uint32_t parent_count;

    name_key queue[2 * CHUNK_QUEUE];
    size_t queued;

    size_t edge_count;
    uint32_t row[1 + 4 * CHUNK_ROW_EDGES];
    double weights[CHUNK_ROW_EDGES];
} chunk_writer;

/* The hooks of a map whose mr_local is a chunk_writer. */
void chunk_begin(mr_task *task);
void chunk_end(mr_task *task);

/* For the edges that follow. */
void chunk_set_flags(chunk_writer *chunk, uint32_t flags);

/* Call it before the bytes of the names that were added go away. */
void chunk_flush(chunk_writer *chunk);

static inline void chunk_add_edge(chunk_writer *chunk, name_key from, name_key to, double weight)
{
    chunk->weights[chunk->edge_count + chunk->queued] = weight;
    chunk->queue[2 * chunk->queued] = from;
    chunk->queue[2 * chunk->queued + 1] = to;
    if (++chunk->queued == CHUNK_QUEUE) {
        chunk_flush(chunk);
    }
}

/* For a node that may have no edge. */
void chunk_add_node(chunk_writer *chunk, name_key name);

name_key chunk_integer_name(int64_t number);

/* Refuses the job and returns false where --integer-nodes is given, and the name is no integer. */
bool chunk_name(const chunk_writer *chunk, mr_bytes text, name_key *name);

#endif
