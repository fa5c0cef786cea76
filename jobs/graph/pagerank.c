/* PageRank by power iteration, as NetworkX defines it: a node with no edges out shares its rank
 * among all nodes.
 *
 * A row of the loop is a block of nodes: their ranks, then the weights of their edges out. Round 0
 * only gives every node the same rank. */
#include <math.h>

#include "graph/tiles.h"
#include "jobs.h"

enum {
    SHARES_AT_ONCE = 1024
};

typedef struct pagerank {
    graph_state graph;
    mr_job *iterate;
    double damping;
    double tolerance;
    uint64_t most_iterations;
    double numbers[2 * MR_DENSE_BLOCK]; /* for any one callback */
} pagerank;

static void send_along(mr_task *task, const graph_tile *tile, const double *shares)
{
    int64_t targets[SHARES_AT_ONCE];
    double values[SHARES_AT_ONCE];
    for (size_t first = 0; first < tile->count; first += SHARES_AT_ONCE) {
        size_t count = tile->count - first < SHARES_AT_ONCE ? tile->count - first : SHARES_AT_ONCE;
        for (size_t i = 0; i < count; i++) {
            uint32_t edge = u32_at(tile->edges, first + i);
            targets[i] = tile_target(tile, edge);
            values[i] = shares[tile_source(edge)];
        }
        for (size_t i = 0; tile->weights != NULL && i < count; i++) {
            values[i] *= double_at(tile->weights, first + i);
        }
        mr_emit_dense(task, targets, values, count);
    }
}

/* Edges to one target are neighbours, and each sum would wait for the one before. So four parts of
 * the tile take turns. */
static void add_along(const graph_tile *tile, const double *shares, double *sums)
{
    const char *edges = tile->edges;
    const char *weights = tile->weights;
    size_t quarter = weights == NULL ? tile->count / 4 : 0;
    for (size_t i = 0; i < quarter; i++) {
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++) {
            uint32_t edge = u32_at(edges, part * quarter + i);
            sums[edge >> SOURCE_BITS] += shares[tile_source(edge)];
        }
    }
    for (size_t i = 4 * quarter; i < tile->count; i++) {
        uint32_t edge = u32_at(edges, i);
        sums[edge >> SOURCE_BITS] +=
            shares[tile_source(edge)] * (weights != NULL ? double_at(weights, i) : 1);
    }
}

static void send_shares(mr_task *task, mr_bytes key, mr_bytes block)
{
    if (mr_round(task) == 0) {
        tiles_announce_block(task, key);
        return;
    }
    double *shares = ((pagerank *)mr_state(task))->numbers;
    size_t count = block.size / (2 * sizeof(double));
    for (size_t i = 0; i < count; i++) {
        double weight = double_at(block.data, count + i);
        shares[i] = weight > 0 ? double_at(block.data, i) / weight : 0;
    }
    for (graph_tile tile; tiles_next(task, &tile);) {
        size_t width = (u32_at(tile.edges, tile.count - 1) >> SOURCE_BITS) + 1;
        double *sums = mr_dense_sums(task, tile.first_target, width);
        if (sums != NULL) {
            add_along(&tile, shares, sums);
        } else {
            send_along(task, &tile, shares);
        }
    }
    mr_emit_double(task, key, 0); /* or a block that no edge leads to would get no reduce */
}

static size_t start_ranks(mr_task *task, uint32_t block, double *row)
{
    mr_bytes weights = tiles_out_weights(task, block);
    size_t count = weights.size / sizeof(double);
    memset(row, 0, weights.size);
    memcpy(row + count, weights.data, weights.size);
    for (const double *weight = row + count; weight < row + 2 * count; weight++) {
        if (*weight != 0 && !isnormal(*weight)) {
            mr_refuse(task, "the weights of one node's edges add up to %g, which is out of range",
                      *weight);
        }
    }
    return count;
}

static void update_ranks(mr_task *task, int64_t first_node, const void *totals)
{
    pagerank *job = mr_state(task);
    double *row = job->numbers;
    double nodes = mr_global(task, GRAPH_NODES, 1);
    double damping = mr_round(task) > 0 ? job->damping : 0;
    mr_bytes key = mr_bytes_of(&first_node, sizeof first_node);
    mr_bytes before;
    size_t count = 0;
    if (mr_find_cached(task, job->iterate, key, &before)) {
        count = before.size / (2 * sizeof(double));
        memcpy(row, before.data, before.size);
    } else {
        count = start_ranks(task, (uint32_t)(first_node / MR_DENSE_BLOCK), row);
    }
    double from_all = (1 - damping + damping * mr_global(task, "dangling", 0)) / nodes;
    double change = 0;
    double dangling = 0;
    for (size_t i = 0; i < count; i++) {
        double rank = from_all + damping * ((const double *)totals)[i];
        change += fabs(rank - row[i]);
        dangling += rank * (row[count + i] == 0);
        row[i] = rank;
    }
    mr_add_global(task, "change", MR_SUM, change);
    mr_add_global(task, "dangling", MR_SUM, dangling);
    mr_emit(task, key, mr_bytes_of(row, 2 * count * sizeof *row));
}

static bool has_yet_to_converge(mr_task *task)
{
    const pagerank *settings = mr_state(task);
    double change = mr_global(task, "change", 0);
    uint64_t iterations = mr_round(task);
    mr_count(task, "iterations", iterations > 0);
    if (iterations > 0 && (change < settings->tolerance || change == 0)) {
        return false;
    }
    if (iterations == settings->most_iterations) {
        mr_fail(task,
                "the ranks have not converged after %llu iterations: they last changed by %g in"
                " all, and --tolerance is %g (see --max-iterations)",
                (unsigned long long)iterations, change, settings->tolerance);
    }
    return true;
}

static void name_ranks(mr_task *task, mr_bytes first_node, mr_bytes ranks)
{
    uint32_t block = (uint32_t)(mr_as_int(first_node) / MR_DENSE_BLOCK);
    size_t node = 0;
    for (mr_bytes names; tiles_next_names(task, block, &names);) {
        for (int64_t number; names.size > 0; node++) {
            mr_emit_double(task, graph_result_name(task, graph_take_name(&names), &number),
                           double_at(ranks.data, node));
        }
    }
}

static void setup(mr_job *job)
{
    pagerank *self = (pagerank *)graph_set_up(job, sizeof *self, false);
    if (self == NULL) {
        return;
    }
    self->damping = mr_job_double_option(job, "damping", 0, 1, 0.85);
    self->tolerance = mr_job_double_option(job, "tolerance", 0, 2, 1e-9);
    self->most_iterations = (uint64_t)mr_job_int_option(job, "max-iterations", 1, INT32_MAX, 1000);

    mr_job *iterate = self->iterate = mr_job_add_stage(job, "iterate");
    mr_job_use_cache(iterate, self->graph.edges);
    mr_job_use_cache(iterate, iterate);
    mr_job_set_row_map(iterate, send_shares);
    mr_job_set_types(iterate, MR_INT64, MR_DOUBLE);
    mr_job_set_dense_aggregate(iterate, MR_SUM);
    mr_job_set_dense_reduce(iterate, update_ranks);
    mr_job_set_result_types(iterate, MR_INT64, MR_BYTES);
    mr_job_set_loop(iterate, iterate, has_yet_to_converge);

    mr_job *result = mr_job_add_stage(job, "ranks");
    mr_job_use_cache(result, self->graph.edges);
    mr_job_set_row_map(result, name_ranks);
    mr_job_set_types(result, graph_result_type(&self->graph), MR_DOUBLE);
}

mr_job *pagerank_job(void)
{
    mr_job *job = mr_job_new("pagerank");
    mr_job_set_help(job,
                    "Rank the nodes of a graph: an edge list, a table, a Matrix Market file or a"
                    " crawl.",
                    "millrace pagerank --ranks 4 edges.txt.gz -o ranks.h5\n"
                    "millrace cat --top 10 ranks.h5");
    mr_job_add_option(job, "damping", 0, "D", "The chance of following an edge (default: 0.85)");
    mr_job_add_option(job, "tolerance", 0, "T",
                      "Stop once the ranks change by less in all (default: 1e-9)");
    mr_job_add_option(job, "max-iterations", 0, "N", "Fail if that takes more (default: 1000)");
    graph_add_options(job);
    mr_job_set_setup(job, setup);
    return job;
}
