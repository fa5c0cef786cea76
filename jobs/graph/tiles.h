/* The cache of a graph. A tile is the edges from one block of nodes to a range of targets, sorted
 * by target, so that a round reads and writes memory in order. */
#ifndef JOBS_GRAPH_TILES_H
#define JOBS_GRAPH_TILES_H

#include "graph/graph.h"

enum {
    SOURCE_BITS = 13
};
_Static_assert(1 << SOURCE_BITS == MR_DENSE_BLOCK, "a source is a place in a block");

/* Some of a tile's edges, without repeats. */
typedef struct graph_tile {
    uint32_t first_target;
    size_t count;
    const char *edges;   /* of uint32_t: see tile_source and tile_target */
    const char *weights; /* of double, or NULL */
} graph_tile;

/* The source's place in its block. */
static inline uint32_t tile_source(uint32_t edge)
{
    return edge % MR_DENSE_BLOCK;
}

static inline uint32_t tile_target(const graph_tile *tile, uint32_t edge)
{
    return tile->first_target + (edge >> SOURCE_BITS);
}

mr_job *tiles_add_stage(mr_job *job);

/* The rest is for a stage that uses the cache `edges`. A task takes its blocks in order. */

/* False after the last tile of a block. */
bool tiles_next(mr_task *task, graph_tile *tile);

/* Passes the block's tiles. Gives a double for each of its nodes: the weight of its edges out. */
mr_bytes tiles_out_weights(mr_task *task, uint32_t block);

/* Gives the next list of the block's names; false after the last. No tile can be read after it. */
bool tiles_next_names(mr_task *task, uint32_t block, mr_bytes *names);

/* For the map of `edges`' own rows: emits a 0 for each block, so that a dense reduce gets all. */
void tiles_announce_block(mr_task *task, mr_bytes key);

#endif
