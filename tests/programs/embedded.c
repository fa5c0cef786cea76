/* Runs one job three times on each half of the ranks, from memory to memory. Rank r of a half gives
 * the numbers from 1000 r up to 1000 (r + 1), keyed by their remainder by 7. The second run fails
 * on one rank. Each half prints what its sinks got. */
#include <inttypes.h>
#include <stdio.h>

#include <millrace/embed.h>

enum {
    KEYS = 7,
    NUMBERS = 1000
};

typedef struct host {
    int rank;
    bool must_fail;
    int64_t sums[KEYS];
} host;

static void source(mr_task *task)
{
    const host *mine = mr_state(task);
    if (mine->must_fail) {
        mr_fail(task, "no numbers today");
    }
    for (int64_t number = NUMBERS * mine->rank; number < NUMBERS * (mine->rank + 1); number++) {
        int64_t key = number % KEYS;
        mr_emit_int(task, mr_bytes_of(&key, sizeof key), number);
    }
    mr_count(task, "numbers", NUMBERS);
}

static void sink(mr_task *task, mr_bytes key, mr_bytes value)
{
    ((host *)mr_state(task))->sums[mr_as_int(key)] += mr_as_int(value);
}

static void run_and_print(mr_job *job, MPI_Comm half, int colour, host *mine)
{
    memset(mine->sums, 0, sizeof mine->sums);
    int status = (int)mr_run(job, half);
    int least = 0;
    int64_t sums[KEYS];
    MPI_Allreduce(&status, &least, 1, MPI_INT, MPI_MIN, half);
    MPI_Allreduce(mine->sums, sums, KEYS, MPI_INT64_T, MPI_SUM, half);
    if (mine->rank == 0) {
        char line[512];
        int size = snprintf(line, sizeof line, "%d %d %d %" PRId64, colour, status, least,
                            mr_job_counter(job, "numbers"));
        for (size_t key = 0; key < KEYS; key++) {
            size += snprintf(line + size, sizeof line - (size_t)size, " %" PRId64, sums[key]);
        }
        printf("%s|%s\n", line, mr_job_error(job));
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    int level = 0;
    int world_rank = 0;
    int size = 0;
    host mine = {0};
    MPI_Comm half;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Comm_rank(half, &mine.rank);
    MPI_Comm_size(half, &size);

    mr_job *job = mr_job_new("embedded");
    mr_job_set_state(job, &mine, NULL);
    mr_job_set_source(job, source);
    mr_job_set_types(job, MR_INT64, MR_INT64);
    mr_job_set_aggregate(job, MR_SUM);
    mr_job_set_sink(job, sink);
    for (int i = 1; i < argc; i++) {
        mr_job_set_option(job, argv[i], NULL);
    }
    for (int run = 0; run < 3; run++) {
        mine.must_fail = run == 1 && mine.rank == size - 1;
        run_and_print(job, half, world_rank % 2, &mine);
    }
    bool damaged = mr_job_left_mpi_damaged(job);
    mr_job_free(job);
    MPI_Comm_free(&half);
    MPI_Finalize();
    return damaged;
}
