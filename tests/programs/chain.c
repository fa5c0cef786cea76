/* A chain for tests. It reads whole numbers, then repeats a stage that replaces each number n by
 * 3n + round + (the largest of the round before), modulo a prime, keeping count of repeats. The
 * result is each number and its count, in total order: by a last stage or, with --end-in-loop, by
 * the loop itself.
 *
 * In round --round, on rank --victim, reduce raises --signal once, leaving the file "struck". */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <millrace/millrace.h>

enum {
    PRIME = 1000003
};

typedef struct plan {
    uint64_t rounds;
    uint64_t fatal_round;
    int signal;
    bool is_victim;
} plan;

static void emit_number(mr_task *task, int64_t number, int64_t count)
{
    mr_emit_int(task, mr_bytes_of(&number, sizeof number), count);
}

static void map_line(mr_task *task, mr_bytes line)
{
    int64_t number = 0;
    for (size_t i = 0; i < line.size; i++) {
        number = number * 10 + (line.data[i] - '0');
    }
    emit_number(task, number, 1);
    mr_add_global(task, "largest", MR_MAX, (double)number);
}

static void step(mr_task *task, mr_bytes key, mr_bytes value)
{
    int64_t shift = (int64_t)mr_round(task) + (int64_t)mr_global(task, "largest", -1);
    emit_number(task, (3 * mr_as_int(key) + shift) % PRIME, mr_as_int(value));
    mr_count(task, "steps", mr_as_int(value));
}

static void strike_once(mr_task *task)
{
    const plan *config = mr_state(task);
    if (config->is_victim && mr_round(task) >= config->fatal_round) {
        int mark = open("struck", O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (mark >= 0) {
            close(mark);
            kill(getpid(), config->signal);
        }
    }
}

static void reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    for (mr_bytes count; mr_next_value(values, &count);) {
        mr_emit(task, key, count);
    }
    mr_add_global(task, "largest", MR_MAX, (double)mr_as_int(key));
}

static bool again(mr_task *task)
{
    return mr_round(task) + 1 < ((const plan *)mr_state(task))->rounds;
}

static void add_stages(mr_job *job)
{
    mr_job *loop = mr_job_add_stage(job, "step");
    mr_job_set_row_map(loop, step);
    mr_job_set_types(loop, MR_INT64, MR_INT64);
    mr_job_set_aggregate(loop, MR_SUM);
    mr_job_set_reduce(loop, reduce);
    mr_job_set_hooks(loop, MR_REDUCE, strike_once, NULL);
    mr_job_set_loop(loop, loop, again);
    bool ends_in_loop = mr_job_option(job, "end-in-loop") != NULL;
    mr_job_set_arrangement(ends_in_loop ? loop : mr_job_add_stage(job, "order"), MR_TOTAL_ORDER);
}

static void setup(mr_job *job)
{
    static plan config;
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    const char *victim = mr_job_option(job, "victim");
    config = (plan){(uint64_t)mr_job_int_option(job, "rounds", 1, 1000, 5),
                    (uint64_t)mr_job_int_option(job, "round", 0, 1000, 0),
                    (int)mr_job_int_option(job, "signal", 1, 64, SIGKILL),
                    victim != NULL && strcmp(victim, rank != NULL ? rank : "0") == 0};
    mr_job_set_state(job, &config, NULL);
    add_stages(job);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("chain");
    const char *names[] = {"rounds", "round", "victim", "signal"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        mr_job_add_option(job, names[i], 0, "N", "");
    }
    mr_job_add_option(job, "end-in-loop", 0, NULL, "");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map_line);
    mr_job_set_types(job, MR_INT64, MR_INT64);
    return mr_main(job, argc, argv);
}
