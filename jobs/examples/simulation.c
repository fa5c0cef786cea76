/* A job inside an MPI simulation, from memory to memory.
 *
 * The even and the odd ranks are two ensembles, each with its own communicator. Their particles
 * take a random walk, and now and then each ensemble counts how many stand in each cell. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <millrace/embed.h>

enum {
    PARTICLES = 10000, /* on each rank */
    STEPS = 30,
    STEPS_BETWEEN_COUNTS = 10
};

typedef struct simulation {
    int ensemble;
    int step;
    uint32_t random;
    int64_t cells[PARTICLES];
    int64_t census[2 * STEPS + 1]; /* of the cells whose rows came to this rank */
} simulation;

static void advance(simulation *world)
{
    for (size_t i = 0; i < PARTICLES; i++) {
        world->random = world->random * 1664525 + 1013904223;
        world->cells[i] += world->random >> 31 != 0 ? 1 : -1;
    }
}

static void emit_particles(mr_task *task)
{
    const simulation *world = mr_state(task);
    for (size_t i = 0; i < PARTICLES; i++) {
        mr_emit_int(task, mr_bytes_of(&world->cells[i], sizeof world->cells[i]), 1);
    }
}

static void take_count(mr_task *task, mr_bytes cell, mr_bytes count)
{
    simulation *world = mr_state(task);
    world->census[STEPS + mr_as_int(cell)] = mr_as_int(count);
}

static mr_job *census_job(simulation *world)
{
    mr_job *job = mr_job_new("census");
    mr_job_set_state(job, world, NULL);
    mr_job_set_types(job, MR_INT64, MR_INT64);
    mr_job_set_source(job, emit_particles);
    mr_job_set_aggregate(job, MR_SUM);
    mr_job_set_sink(job, take_count);
    mr_job_set_option(job, "memory", "64M");
    mr_job_set_option(job, "quiet", NULL);
    return job;
}

/* Each cell's count is on one rank. */
static void print_census(const simulation *world, MPI_Comm ensemble)
{
    int64_t sums[2] = {0, 0};
    for (int64_t cell = -STEPS; cell <= STEPS; cell++) {
        sums[0] += world->census[STEPS + cell];
        sums[1] += world->census[STEPS + cell] * cell * cell;
    }
    int rank = 0;
    MPI_Comm_rank(ensemble, &rank);
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT64_T, MPI_SUM, ensemble);
    if (rank == 0) {
        printf("ensemble %d, step %d: %" PRId64 " particles, mean square distance %.4f\n",
               world->ensemble, world->step, sums[0], (double)sums[1] / (double)sums[0]);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    static simulation world;
    int threads = 0;
    int rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    world.ensemble = rank % 2;
    world.random = (uint32_t)rank;
    MPI_Comm ensemble;
    MPI_Comm_split(MPI_COMM_WORLD, world.ensemble, rank, &ensemble);

    mr_job *job = census_job(&world);
    for (world.step = 1; world.step <= STEPS; world.step++) {
        advance(&world);
        if (world.step % STEPS_BETWEEN_COUNTS != 0) {
            continue;
        }
        memset(world.census, 0, sizeof world.census);
        if (mr_run(job, ensemble) != MR_OK) {
            fprintf(stderr, "the census failed: %s\n", mr_job_error(job));
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
        print_census(&world, ensemble);
    }
    if (mr_job_left_mpi_damaged(job)) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    mr_job_free(job);
    MPI_Comm_free(&ensemble);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
