/* PageRank by power iteration, as NetworkX defines it: a node with no edges out shares its rank
 * among all nodes.
 *
 * A node is a head row and rows of its targets. Those are of bounded size, so that no node needs
 * memory in proportion to its edges. */
#include <math.h>

#include "graph/graph.h"
#include "graph/input.h"
#include "jobs.h"
#include "setup.h"

enum {
    TARGET_ROW_SIZE = 16 * 1024
};

/* What follows the name in a key, in the order that reduce needs them. */
#define HEAD mr_string("0")    /* a node_head */
#define SHARE mr_string("1")   /* a double: rank that came along an edge */
#define TARGETS mr_string("2") /* a double, the share for each; then names */

/* Among the targets, an empty name and a double give the next one's weight, where that is not 1. */
#define WEIGHT_SIZE (1 + sizeof(double))

typedef struct node_head {
    double rank;
    double weight; /* of all edges out */
} node_head;

typedef struct pagerank {
    graph_state buffers;
    double damping;
    double tolerance;
    uint64_t most_iterations;
} pagerank;

/* Every node that an edge touches gets a row of its own. */
static void map_edge(mr_task *task, mr_bytes key, mr_bytes value)
{
    mr_bytes from;
    mr_bytes to;
    if (graph_read_row(key, value, &from, &to)) {
        mr_emit(task, key, graph_weight_in(value));
        if (to.size > 0) {
            graph_emit(task, to, mr_string(""), mr_no_value());
        }
    }
}

/* Repeats of an edge add up their weights. Those without one count once. */
static void gather_targets(mr_task *task, mr_bytes key, mr_values *values)
{
    job_buffer *row = &((graph_state *)mr_state(task))->kept;
    mr_bytes name = graph_name_in(key);
    node_head head = {0};
    int64_t edges = 0;
    size_t size = sizeof(double);
    size_t latest_size = 0; /* of the target that ends the row */
    for (mr_bytes given; mr_next_value(values, &given);) {
        mr_bytes target = graph_rest_of(mr_value_key(values));
        bool repeats = target.size == 0 ||
                       (latest_size == target.size &&
                        memcmp(row->data + size - latest_size, target.data, latest_size) == 0);
        if (repeats && given.size == 0) {
            continue;
        }
        if (size >= TARGET_ROW_SIZE) {
            graph_emit(task, name, TARGETS, mr_bytes_of(row->data, size));
            size = sizeof(double);
        }
        if (job_buffer_reserve(task, row, size + WEIGHT_SIZE + MOST_NAME_HEADER + target.size) ==
            NULL) {
            return;
        }
        memset(row->data, 0, sizeof(double));
        double weight = given.size > 0 ? mr_as_double(given) : 1;
        if (weight != 1) {
            memcpy(graph_write_name(row->data + size, mr_string("")), &weight, sizeof weight);
            size += WEIGHT_SIZE;
        }
        size = (size_t)(graph_write_name(row->data + size, target) - row->data);
        latest_size = target.size;
        head.weight += weight;
        edges += !repeats;
    }
    if (head.weight != 0 && !isnormal(head.weight)) {
        mr_refuse(task, "the weights of the edges from %.*s add up to %g, which is out of range",
                  GRAPH_SHOW(name), head.weight);
    } else if (head.weight > 0) {
        graph_emit(task, name, TARGETS, mr_bytes_of(row->data, size));
    }
    graph_emit(task, name, HEAD, mr_bytes_of(&head, sizeof head));
    mr_add_global(task, "nodes", MR_SUM, 1);
    mr_count(task, "nodes", 1);
    mr_count(task, "edges", edges);
}

static void send_shares(mr_task *task, mr_bytes key, mr_bytes value)
{
    mr_emit(task, key, value);
    if (mr_round(task) > 0 && mr_equal(graph_rest_of(key), TARGETS)) {
        for (mr_bytes rest = mr_bytes_of(value.data + sizeof(double), value.size - sizeof(double));
             rest.size > 0;) {
            double share = mr_as_double(value);
            if (rest.data[0] == 0) {
                share *= mr_as_double(mr_bytes_of(rest.data + 1, sizeof share));
                rest = mr_bytes_of(rest.data + WEIGHT_SIZE, rest.size - WEIGHT_SIZE);
            }
            graph_emit(task, graph_take_name(&rest), SHARE, mr_bytes_of(&share, sizeof share));
        }
    }
}

/* Round 0 only gives every node the same rank. */
static double rank_from(const mr_task *task, double received)
{
    double damping = ((const pagerank *)mr_state(task))->damping;
    double nodes = mr_global(task, "nodes", 1);
    return mr_round(task) == 0 ? 1 / nodes
                               : (1 - damping) / nodes +
                                     damping * (received + mr_global(task, "dangling", 0) / nodes);
}

static void update_rank(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes value;
    if (!mr_next_value(values, &value)) {
        return;
    }
    node_head head;
    memcpy(&head, value.data, sizeof head);
    double received = 0;
    bool more = mr_next_value(values, &value);
    for (; more && mr_equal(graph_rest_of(mr_value_key(values)), SHARE);
         more = mr_next_value(values, &value)) {
        received += mr_as_double(value);
    }
    double rank = rank_from(task, received);
    mr_add_global(task, "change", MR_SUM, fabs(rank - head.rank));
    mr_add_global(task, "dangling", MR_SUM, head.weight == 0 ? rank : 0);
    head.rank = rank;
    mr_emit(task, key, mr_bytes_of(&head, sizeof head));

    for (; more; more = mr_next_value(values, &value)) {
        double share = head.weight > 0 ? rank / head.weight : 0;
        mr_bytes row = graph_keep(task, value);
        if (row.size > 0) {
            memcpy(((graph_state *)mr_state(task))->kept.data, &share, sizeof share);
            mr_emit(task, mr_value_key(values), row);
        }
    }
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

static void map_result(mr_task *task, mr_bytes key, mr_bytes value)
{
    if (mr_equal(graph_rest_of(key), HEAD)) {
        mr_emit_double(task, graph_name_in(key), mr_as_double(value));
    }
}

static void setup(mr_job *job)
{
    pagerank *settings = job_new_state(job, sizeof *settings, graph_state_free);
    if (settings == NULL) {
        return;
    }
    settings->buffers.options = graph_read_options(job, true);
    settings->damping = mr_job_double_option(job, "damping", 0, 1, 0.85);
    settings->tolerance = mr_job_double_option(job, "tolerance", 0, 2, 1e-9);
    settings->most_iterations =
        (uint64_t)mr_job_int_option(job, "max-iterations", 1, INT32_MAX, 1000);
}

mr_job *pagerank_job(void)
{
    mr_job *job = mr_job_new("pagerank");
    mr_job_set_help(job,
                    "Rank the nodes of a graph: an edge list, a Matrix Market file or a crawl.",
                    "mpirun -np 4 millrace pagerank edges.txt.gz -o ranks.h5\n"
                    "millrace cat --top 10 ranks.h5");
    mr_job_add_option(job, "damping", 0, "D", "The chance of following an edge (default: 0.85)");
    mr_job_add_option(job, "tolerance", 0, "T",
                      "Stop once the ranks change by less in all (default: 1e-9)");
    mr_job_add_option(job, "max-iterations", 0, "N", "Fail if that takes more (default: 1000)");
    mr_job_set_setup(job, setup);

    graph_set_input(job);
    graph_add_stage(job, "targets", map_edge, gather_targets);
    mr_job *iterate = graph_add_stage(job, "iterate", send_shares, update_rank);
    mr_job_set_loop(iterate, iterate, has_yet_to_converge);
    mr_job *result = mr_job_add_stage(job, "ranks");
    mr_job_set_row_map(result, map_result);
    mr_job_set_types(result, MR_BYTES, MR_DOUBLE);
    return job;
}
