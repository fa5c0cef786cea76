/* A loop over caches, for tests. It reads lines of "FROM TO" as numbers. In each round a node's
 * value becomes its old one, plus the values of the nodes with an edge to it, plus an element of
 * the round before's histogram of values, modulo a prime. Every value starts as 1.
 *
 * The edges are a cache that stays, and the values one that each round renews. With --dense the
 * sums are a dense aggregate. Rank 1 is killed once, in round --round of the stage --stage. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <millrace/millrace.h>

enum {
    PRIME = 1000003,
    BINS = 5000
};

static mr_job *edges, *sums, *values;
static const char *fatal_stage;
static uint64_t rounds, fatal_round;

static mr_bytes key_of(const int64_t *number)
{
    return mr_bytes_of(number, sizeof *number);
}

static uint32_t by_block(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    return (uint32_t)(mr_as_int(key) / MR_DENSE_BLOCK % partitions);
}

static void strike(const mr_task *task, const char *stage)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (fatal_stage != NULL && strcmp(stage, fatal_stage) == 0 && mr_round(task) == fatal_round &&
        strcmp(rank != NULL ? rank : "1", "1") == 0 &&
        open("struck", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) >= 0) {
        kill(getpid(), SIGKILL);
    }
}

static void map_edge(mr_task *task, mr_bytes line)
{
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)line.size, line.data);
    char *rest = NULL;
    int64_t from = strtoll(text, &rest, 10);
    mr_emit_int(task, key_of(&from), strtoll(rest, NULL, 10));
}

/* Round 0 gets the edges, and only makes their ends known. */
static void send_value(mr_task *task, mr_bytes node, mr_bytes value)
{
    strike(task, "sums");
    mr_emit_int(task, node, 0);
    if (mr_round(task) == 0) {
        mr_emit_int(task, value, 0);
    }
    for (mr_bytes to; mr_round(task) > 0 && mr_find_cached(task, edges, node, &to);) {
        mr_emit(task, to, value);
    }
}

static void update_value(mr_task *task, mr_bytes node, mr_bytes sum)
{
    strike(task, "values");
    size_t bins = 0;
    const double *histogram = mr_global_vector(task, "histogram", &bins);
    size_t bin = (size_t)mr_as_int(node) % BINS;
    int64_t value = mr_as_int(sum) + (bin < bins ? (int64_t)histogram[bin] : 0);
    mr_bytes old;
    value = (value + (mr_find_cached(task, values, node, &old) ? mr_as_int(old) : 1)) % PRIME;
    mr_emit_int(task, node, value);
    mr_add_global_vector(task, "histogram", MR_SUM, (size_t)value % BINS, &(double){1}, 1);
    mr_count(task, "updates", 1);
}

static void copy_row(mr_task *task, mr_bytes key, mr_bytes value)
{
    strike(task, "result");
    mr_emit(task, key, value);
}

static bool again(mr_task *task)
{
    return mr_round(task) + 1 < rounds;
}

static mr_job *add_stage(mr_job *job, const char *name, mr_row_fn *map)
{
    mr_job *stage = mr_job_add_stage(job, name);
    mr_job_set_row_map(stage, map);
    mr_job_set_types(stage, MR_INT64, MR_INT64);
    return stage;
}

static void setup(mr_job *job)
{
    rounds = (uint64_t)mr_job_int_option(job, "rounds", 1, 1000, 3);
    fatal_round = (uint64_t)mr_job_int_option(job, "round", 0, 1000, 0);
    fatal_stage = mr_job_option(job, "stage");
    edges = job;
    sums = add_stage(job, "sums", send_value);
    mr_job_use_cache(sums, edges);
    if (mr_job_option(job, "dense") != NULL) {
        mr_job_set_dense_aggregate(sums, MR_SUM);
    } else {
        mr_job_set_aggregate(sums, MR_SUM);
        mr_job_set_partitioner(sums, by_block);
    }
    values = add_stage(job, "values", mr_emit);
    mr_job_set_partitioner(values, by_block);
    mr_job_set_rewrite(values, update_value);
    if (mr_job_option(job, "undeclared") == NULL) {
        mr_job_use_cache(values, values);
    }
    mr_job_set_loop(sums, values, again);
    add_stage(job, "unread", mr_emit);
    mr_job_map_cache(add_stage(job, "result", copy_row), values);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("caches");
    mr_job_add_option(job, "rounds", 0, "N", "");
    mr_job_add_option(job, "round", 0, "N", "");
    mr_job_add_option(job, "stage", 0, "NAME", "");
    mr_job_add_option(job, "dense", 0, NULL, "");
    mr_job_add_option(job, "undeclared", 0, NULL, "");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map_edge);
    mr_job_set_types(job, MR_INT64, MR_INT64);
    mr_job_set_partitioner(job, by_block);
    return mr_main(job, argc, argv);
}
