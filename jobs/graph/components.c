/* Connected components, edges taken both ways. The large-star and small-star steps take turns to
 * point edges at ever smaller names, until each component is a star around its smallest. The rounds
 * grow with the logarithm of the size, where passing labels along would take one for each step
 * across the graph.
 *
 * Every row is an edge. A node that has no other edge has one to itself. */
#include "graph/graph.h"
#include "graph/input.h"
#include "jobs.h"
#include "setup.h"

#define LAST_CHANGE "last round with changes"

static void emit_edge(mr_task *task, mr_bytes from, mr_bytes to)
{
    graph_emit(task, from, to, mr_no_value());
}

static void note_change(mr_task *task)
{
    mr_add_global(task, LAST_CHANGE, MR_MAX, (double)mr_round(task));
}

static void map_both_ways(mr_task *task, mr_bytes key, mr_bytes value)
{
    mr_bytes from = graph_name_in(key);
    mr_bytes to = graph_rest_of(key);
    if (mr_round(task) == 0 && !graph_read_row(key, value, &from, &to)) {
        return;
    }
    to = to.size > 0 ? to : from;
    emit_edge(task, from, to);
    emit_edge(task, to, from);
}

/* Gives the next neighbour that differs from the one before; they come smallest first. */
static bool next_neighbour(mr_task *task, mr_values *values, mr_bytes *neighbour)
{
    for (mr_bytes unused; mr_next_value(values, &unused);) {
        mr_bytes next = graph_rest_of(mr_value_key(values));
        if (!mr_equal(next, *neighbour)) {
            *neighbour = graph_keep(task, next);
            return true;
        }
    }
    return false;
}

/* Larger neighbours are linked to the smallest of the node and its neighbours. */
static void large_star(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes node = graph_name_in(key);
    mr_bytes first = graph_rest_of(key);
    bool has_smaller = mr_compare(first, node) < 0;
    bool has_larger = false;
    for (mr_bytes neighbour = mr_string(""); next_neighbour(task, values, &neighbour);) {
        if (mr_compare(neighbour, node) > 0) {
            emit_edge(task, neighbour, has_smaller ? first : node);
            has_larger = true;
        }
    }
    if (has_smaller && has_larger) {
        note_change(task);
    } else if (!has_smaller && !has_larger) {
        emit_edge(task, node, node);
    }
}

/* Here every edge points to a smaller name. The node and the rest are linked to the smallest. */
static void small_star(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes smallest = graph_rest_of(key);
    mr_emit(task, key, mr_no_value());
    for (mr_bytes neighbour = smallest; next_neighbour(task, values, &neighbour);) {
        emit_edge(task, neighbour, smallest);
        note_change(task);
    }
}

static bool has_changed(mr_task *task)
{
    return mr_global(task, LAST_CHANGE, -1) == (double)mr_round(task);
}

static void map_star(mr_task *task, mr_bytes key, mr_bytes value)
{
    (void)value;
    mr_bytes centre = graph_rest_of(key);
    mr_emit(task, graph_name_in(key), centre);
    mr_emit(task, centre, centre);
}

static void reduce_star(mr_task *task, mr_bytes node, mr_values *values)
{
    mr_bytes centre;
    if (mr_next_value(values, &centre)) {
        mr_emit(task, node, centre);
        mr_count(task, "nodes", 1);
        mr_count(task, "components", mr_equal(node, centre));
    }
}

static void setup(mr_job *job)
{
    graph_state *buffers = job_new_state(job, sizeof *buffers, graph_state_free);
    if (buffers != NULL) {
        buffers->options = graph_read_options(job, false);
    }
}

mr_job *components_job(void)
{
    mr_job *job = mr_job_new("components");
    mr_job_set_help(job,
                    "Give each node the smallest name in its connected component: from an edge"
                    " list, a Matrix Market file or a crawl.",
                    "mpirun -np 4 millrace components edges.txt -o components.h5");
    mr_job_set_setup(job, setup);

    graph_set_input(job);
    mr_job *larger = graph_add_stage(job, "tie larger", map_both_ways, large_star);
    mr_job *smaller = graph_add_stage(job, "tie smaller", NULL, small_star);
    mr_job_set_loop(larger, smaller, has_changed);
    mr_job *result = mr_job_add_stage(job, "stars");
    mr_job_set_row_map(result, map_star);
    mr_job_set_reduce(result, reduce_star);
    return job;
}
