#include "graph/tiles.h"

#include <math.h>

#include "graph/chunk.h"
#include "graph/code_list.h"

/* Repeats of an edge add up their weights. Those that have none count once. */
#define NO_WEIGHT (-1.0)

enum {
    TILE_EDGES = 32 * 1024, /* about so many are sorted within the CPU's cache */
    MOST_BATCH_EDGES = 128 * 1024
};

/* In map, a code is the source's block, the target, and the source's place. In reduce it is only
 * the bits within the tile. A row is those as uint32_t, and then any weights. */
typedef struct tiling {
    code_list edges;
    unsigned node_bits;
    unsigned tile_bits;
    double out_weights[MR_DENSE_BLOCK];
} tiling;

/* Numbers follow a hash, so tiles are about equally full. One node may fill a whole row of each. */
static void begin_tiling(mr_task *task)
{
    tiling *self = graph_new_local(task, sizeof *self);
    if (self == NULL) {
        return;
    }
    double nodes = mr_global(task, GRAPH_NODES, 1);
    double edges = mr_global(task, GRAPH_EDGES_READ, 1) + mr_global(task, GRAPH_EDGES_LINKED, 0);
    double width = TILE_EDGES * nodes / (edges * fmin(1, MR_DENSE_BLOCK / nodes));
    width = fmin(width, mr_global(task, GRAPH_SIZE_LIMIT, 0) / 64);
    self->node_bits = bits_below((uint64_t)mr_global(task, GRAPH_NUMBER_LIMIT, 0) + 2);
    self->node_bits = self->node_bits < 32 ? self->node_bits : 32;
    unsigned bits = (unsigned)fmin(fmax(log2(width), 1), fmin(self->node_bits, 32 - SOURCE_BITS));
    self->tile_bits = bits + SOURCE_BITS;
    self->edges.has_weights = mr_global(task, GRAPH_IS_WEIGHTED, 0) != 0;
}

static void end_tiling(mr_task *task)
{
    tiling *self = mr_local(task);
    if (self != NULL) {
        code_list_free(&self->edges);
        free(self);
    }
}

static void emit_tile(mr_task *task, const tiling *self, int64_t key, size_t start, size_t end)
{
    const code_list *list = &self->edges;
    uint64_t mask = (UINT64_C(1) << self->tile_bits) - 1;
    for (size_t count; start < end; start += count) {
        count = end - start < TILE_EDGES ? end - start : TILE_EDGES;
        size_t weights = list->has_weights ? count * sizeof(double) : 0;
        uint32_t *row = (uint32_t *)(void *)job_buffer_reserve(
            task, &((graph_state *)mr_state(task))->row, count * sizeof *row + weights);
        if (row == NULL) {
            return;
        }
        for (size_t i = 0; i < count; i++) {
            row[i] = (uint32_t)(list->codes[start + i] & mask);
        }
        if (weights > 0) {
            memcpy(row + count, list->weights + start, weights);
        }
        graph_emit(task, key, row, count * sizeof *row + weights);
    }
}

static graph_tile tile_in(mr_bytes key, mr_bytes row, bool has_weights)
{
    size_t count = row.size / (sizeof(uint32_t) + (has_weights ? sizeof(double) : 0));
    return (graph_tile){graph_part_of(key), count, row.data,
                        has_weights ? row.data + count * sizeof(uint32_t) : NULL};
}

static void send_batch(mr_task *task, tiling *self)
{
    code_list *list = &self->edges;
    unsigned block_bits = self->node_bits > SOURCE_BITS ? self->node_bits - SOURCE_BITS : 0;
    code_list_sort(list, self->tile_bits, block_bits + self->node_bits + SOURCE_BITS);
    for (size_t start = 0, end; start < list->count; start = end) {
        end = code_list_run_end(list, start, self->tile_bits);
        uint64_t corner = list->codes[start] >> self->tile_bits << self->tile_bits >> SOURCE_BITS;
        uint64_t block = corner >> self->node_bits;
        uint64_t target = corner - (block << self->node_bits);
        emit_tile(task, self, graph_key(KIND_TILE, (uint32_t)block, (uint32_t)target), start, end);
    }
    list->count = 0;
}

static inline uint64_t code_of(uint64_t from, uint64_t to, unsigned node_bits)
{
    return (from >> SOURCE_BITS << node_bits | to) << SOURCE_BITS | from % MR_DENSE_BLOCK;
}

static void renumber_edges(mr_task *task, tiling *self, const char *numbers, mr_bytes row)
{
    code_list *list = &self->edges;
    uint32_t flags = u32_at(row.data, 0);
    const char *ends = row.data + sizeof flags;
    bool is_weighted = (flags & EDGES_WEIGHTED) != 0;
    size_t count = (row.size - sizeof flags) / (is_weighted ? 16 : 8);
    if (!code_list_reserve(task, list, 2 * count)) {
        return;
    }
    size_t at = list->count;
    unsigned node_bits = self->node_bits;
    for (size_t i = 0; i < count; i++) {
        uint32_t from = u32_at(numbers, u32_at(ends, 2 * i));
        uint32_t to = u32_at(numbers, u32_at(ends, 2 * i + 1));
        if (list->has_weights) {
            list->weights[at] = list->weights[at + 1] =
                is_weighted ? double_at(ends, count + i) : NO_WEIGHT;
        }
        list->codes[at++] = code_of(from, to, node_bits);
        if ((flags & EDGES_UNDIRECTED) != 0 && from != to) {
            list->codes[at++] = code_of(to, from, node_bits);
        }
    }
    list->count = at;
    if (at >= MOST_BATCH_EDGES || at >= mr_size_limit(task) / 64) {
        send_batch(task, self);
    }
}

static void map_chunk(mr_task *task, mr_bytes key, mr_bytes value)
{
    const graph_state *state = mr_state(task);
    if (graph_kind_of(key) != KIND_CHUNK) {
        mr_emit(task, key, value);
    } else if ((graph_part_of(key) & PART_EDGES) != 0) {
        renumber_edges(task, mr_local(task), state->kept.data, value);
    } else if ((graph_part_of(key) & PART_LINKED) != 0) {
        graph_keep(task, value);
    } else {
        int64_t edges = mr_as_int(key) | PART_EDGES;
        for (mr_bytes row;
             mr_find_cached(task, state->read, mr_bytes_of(&edges, sizeof edges), &row);) {
            renumber_edges(task, mr_local(task), value.data, row);
        }
    }
}

static void end_map(mr_task *task)
{
    if (!mr_should_stop(task)) {
        send_batch(task, mr_local(task));
    }
    end_tiling(task);
}

/* Before the `last` time, an edge keeps the sum of its weights apart from having none. */
static void merge_repeats(tiling *self, bool is_last)
{
    code_list *list = &self->edges;
    code_list_sort(list, 0, self->tile_bits);
    uint64_t *codes = list->codes;
    size_t count = list->count;
    size_t kept = 0;
    for (uint64_t i = 0, before = UINT64_MAX; !list->has_weights && i < count; i++) {
        uint64_t code = codes[kept] = codes[i];
        kept += code != before;
        before = code;
    }
    for (size_t i = 0; list->has_weights && i < count;) {
        uint64_t code = codes[i];
        size_t first = i;
        double sum = 0;
        bool has_none = false;
        for (; i < count && codes[i] == code; i++) {
            has_none |= list->weights[i] < 0;
            sum += fmax(list->weights[i], 0);
        }
        if (has_none && !is_last) {
            codes[kept] = code;
            list->weights[kept++] = NO_WEIGHT;
        }
        if (!has_none || is_last || i > first + 1) {
            codes[kept] = code;
            list->weights[kept++] = sum + (has_none && is_last);
        }
    }
    list->count = kept;
}

static void gather_tile(mr_task *task, tiling *self, mr_bytes key, mr_values *values)
{
    code_list *list = &self->edges;
    size_t merge_at = (size_t)2 * TILE_EDGES;
    list->count = 0;
    for (mr_bytes row; mr_next_value(values, &row);) {
        graph_tile tile = tile_in(key, row, list->has_weights);
        if (!code_list_reserve(task, list, tile.count)) {
            return;
        }
        uint64_t *codes = list->codes + list->count;
        for (size_t i = 0; i < tile.count; i++) {
            codes[i] = u32_at(tile.edges, i);
        }
        if (tile.weights != NULL) {
            memcpy(list->weights + list->count, tile.weights, tile.count * sizeof(double));
        }
        list->count += tile.count;
        if (list->count > merge_at) {
            merge_repeats(self, false);
            merge_at = 2 * list->count > merge_at ? 2 * list->count : merge_at;
        }
    }
    merge_repeats(self, true);
    for (size_t i = 0; i < list->count; i++) {
        self->out_weights[list->codes[i] % MR_DENSE_BLOCK] +=
            list->has_weights ? list->weights[i] : 1;
    }
    emit_tile(task, self, mr_as_int(key), 0, list->count);
    if (((const graph_state *)mr_state(task))->options.uses_weights) {
        mr_count(task, "edges", (int64_t)list->count);
    }
}

static void reduce_tile(mr_task *task, mr_bytes key, mr_values *values)
{
    tiling *self = mr_local(task);
    if (graph_kind_of(key) == KIND_TILE && graph_part_of(key) != PART_BLOCK) {
        gather_tile(task, self, key, values);
        return;
    }
    for (mr_bytes value; mr_next_value(values, &value);) {
        if (graph_kind_of(key) == KIND_NAMES) {
            mr_emit(task, key, value);
        } else {
            mr_emit(task, key,
                    mr_bytes_of(self->out_weights, u32_at(value.data, 0) * sizeof(double)));
            memset(self->out_weights, 0, sizeof self->out_weights);
        }
    }
}

mr_job *tiles_add_stage(mr_job *job)
{
    mr_job *stage = graph_add_stage(job, "edges", map_chunk, reduce_tile);
    mr_job_use_cache(stage, job);
    mr_job_set_hooks(stage, MR_MAP, begin_tiling, end_map);
    mr_job_set_hooks(stage, MR_REDUCE, begin_tiling, end_tiling);
    return stage;
}

bool tiles_next(mr_task *task, graph_tile *tile)
{
    mr_bytes key;
    mr_bytes row;
    if (!mr_next_cached(task, ((const graph_state *)mr_state(task))->edges, &key, &row) ||
        graph_part_of(key) == PART_BLOCK) {
        return false;
    }
    *tile = tile_in(key, row, mr_global(task, GRAPH_IS_WEIGHTED, 0) != 0);
    return true;
}

static bool find_row(mr_task *task, int64_t key, mr_bytes *row)
{
    const graph_state *state = mr_state(task);
    return mr_find_cached(task, state->edges, mr_bytes_of(&key, sizeof key), row);
}

mr_bytes tiles_out_weights(mr_task *task, uint32_t block)
{
    mr_bytes row;
    return find_row(task, graph_key(KIND_TILE, block, PART_BLOCK), &row) ? row : mr_string("");
}

bool tiles_next_names(mr_task *task, uint32_t block, mr_bytes *names)
{
    return find_row(task, graph_key(KIND_NAMES, block, 0), names);
}

void tiles_announce_block(mr_task *task, mr_bytes key)
{
    if (graph_kind_of(key) == KIND_TILE && graph_part_of(key) == PART_BLOCK) {
        mr_emit_dense(task, &(int64_t){(int64_t)graph_owner_of(key) * MR_DENSE_BLOCK},
                      &(int64_t){0}, 1);
    }
}
