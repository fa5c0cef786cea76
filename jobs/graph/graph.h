/* What the graph jobs share: the stages that turn their input into a cache of numbered edges.
 *
 *   read     Map numbers the names of each chunk of the input by itself (chunk.c).
 *   links    A crawl's links are followed to pages, and become chunks too (links.c).
 *   names    Each name gets its number in the graph (numbering.c).
 *   numbers  Each chunk collects the numbers of its names.
 *   edges    The chunks' edges are renumbered, and sorted into tiles (tiles.c).
 *
 * Node numbers are dense keys. The partition of a block of nodes has their names and edges. */
#ifndef JOBS_GRAPH_GRAPH_H
#define JOBS_GRAPH_GRAPH_H

#include <millrace/millrace.h>

#include "buffer.h"
#include "graph/layout.h"

/* Where the rows of a table have a source, a target or a weight. */
typedef struct graph_cell {
    int column;       /* -1 for no weight */
    uint32_t element; /* in a column of vectors */
} graph_cell;

/* The state of a graph job begins with this. */
typedef struct graph_state {
    graph_options options;
    graph_layout layout; /* of the text that map is reading */
    graph_cell cells[GRAPH_ROLES];
    mr_job *read;
    mr_job *edges;
    job_buffer key; /* these three for any one callback */
    job_buffer row;
    job_buffer kept;
} graph_state;

/* Declares the options of a graph's input. */
void graph_add_options(mr_job *job);

/* From setup: gives the job a zeroed state of this size, and the stages up to `edges`. A job that
 * needs only to know which nodes are connected gets fewer edges, both ways and without weights. */
graph_state *graph_set_up(mr_job *job, size_t state_size, bool only_connections);

/* Appends a stage of MR_INT64 keys from graph_key, partitioned by their owners. */
mr_job *graph_add_stage(mr_job *job, const char *name, mr_row_fn *map, mr_reduce_fn *reduce);

/* Global values. */
#define GRAPH_NODES "nodes"
#define GRAPH_NUMBER_LIMIT "end of node numbers"
#define GRAPH_EDGES_READ "edges read"
#define GRAPH_EDGES_LINKED "edges of a crawl"
#define GRAPH_IS_WEIGHTED "weighted"
#define GRAPH_SIZE_LIMIT "least size limit"

/* A key is a kind, an owner that decides the partition, and a part. */
typedef enum graph_kind {
    KIND_BUCKET, /* owner: a bucket of hashes. Names that a chunk has. */
    KIND_CHUNK,  /* owner: a split; part: see below. */
    KIND_LINK,   /* owner: a split. A row for the stage `links`. */
    KIND_TILE,   /* owner: a block; part: the least target, or PART_BLOCK. */
    KIND_NAMES   /* owner: a block. Its names, in order. */
} graph_kind;

enum {
    PART_EDGES = 1,      /* a chunk's edges, which sort after the numbers of its names */
    PART_LINKED = 2,     /* the chunk comes from the stage `links` */
    PART_NEXT_CHUNK = 4, /* from one chunk of a split to the next */
    GRAPH_ROW_SIZE = 64 * 1024
};
#define PART_BLOCK UINT32_MAX /* after a block's tiles */

static inline int64_t graph_key(graph_kind kind, uint32_t owner, uint32_t part)
{
    return (int64_t)((uint64_t)kind << 60 | (uint64_t)owner << 32 | part);
}

static inline graph_kind graph_kind_of(mr_bytes key)
{
    return (graph_kind)(mr_as_int(key) >> 60);
}

static inline uint32_t graph_owner_of(mr_bytes key)
{
    return (uint32_t)(mr_as_int(key) >> 32) & 0xfffffffU;
}

static inline uint32_t graph_part_of(mr_bytes key)
{
    return (uint32_t)mr_as_int(key);
}

static inline void graph_emit(mr_task *task, int64_t key, const void *value, size_t size)
{
    mr_emit(task, mr_bytes_of(&key, sizeof key), mr_bytes_of(value, size));
}

/* Rows are not aligned. */
static inline uint32_t u32_at(const char *numbers, size_t index)
{
    uint32_t number;
    memcpy(&number, numbers + index * sizeof number, sizeof number);
    return number;
}

static inline double double_at(const char *numbers, size_t index)
{
    return mr_as_double(mr_bytes_of(numbers + index * sizeof(double), sizeof(double)));
}

/* A row that is being made. Starts zeroed. */
typedef struct graph_row {
    job_buffer memory;
    size_t size;
} graph_row;

static inline void graph_row_add(mr_task *task, graph_row *row, const void *data, size_t size)
{
    if (job_buffer_reserve(task, &row->memory, row->size + size) != NULL) {
        memcpy(row->memory.data + row->size, data, size);
        row->size += size;
    }
}

/* Emits it unless it is empty, and empties it. */
static inline void graph_row_emit(mr_task *task, int64_t key, graph_row *row)
{
    if (row->size > 0) {
        graph_emit(task, key, row->memory.data, row->size);
    }
    row->size = 0;
}

/* In a list of names, each follows its size. */
static inline void graph_row_add_name(mr_task *task, graph_row *row, mr_bytes name)
{
    uint32_t size = (uint32_t)name.size;
    graph_row_add(task, row, &size, sizeof size);
    graph_row_add(task, row, name.data, name.size);
}

static inline mr_bytes graph_take_name(mr_bytes *list)
{
    mr_bytes name = mr_bytes_of(list->data + sizeof(uint32_t), u32_at(list->data, 0));
    *list = mr_bytes_of(name.data + name.size, list->size - sizeof(uint32_t) - name.size);
    return name;
}

/* A name as the result has it. With --integer-nodes it is an MR_INT64, kept in `*number`. */
mr_bytes graph_result_name(const mr_task *task, mr_bytes name, int64_t *number);
mr_type graph_result_type(const graph_state *state);

/* For a begin hook: zeroed memory that becomes mr_local, or NULL once the task has failed. */
void *graph_new_local(mr_task *task, size_t size);

/* A copy that lasts until the next. It is empty if the task has failed for want of memory. */
mr_bytes graph_keep(mr_task *task, mr_bytes bytes);

#endif
