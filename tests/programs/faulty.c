/* A job that goes wrong where it is told to. Each line of its input is a name and then words.
 *
 *     faulty sum|list|sorted INPUT...
 *
 * `sum` counts each word with a combining table. `list` joins the names of each word's lines, and
 * `sorted` does so in total order. The word "!ACTION" is poison: map does that on meeting it.
 *
 * Each line of $FAULTS is a rule: PLACE RANK TASK SKIP TIMES ACTION SECONDS, with -1 for any rank,
 * any task or no limit. A process lets SKIP chances pass, and all together take TIMES of the rest.
 * The Nth time, rule R leaves the file marks/R-N. Each rank leaves its pid in marks/rank-RANK.
 * Places outside the job's callbacks are reached by standing in front of MPI and the C library.
 *
 * With $EMBEDDED set, it starts MPI itself and calls mr_run. */
#include <millrace/embed.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    ANY = -1,
    MOST_RULES = 16,
    NAME_SIZE = 64
};

typedef struct rule {
    const char *place;
    long rank;
    long task;
    atomic_long skip;
    long times;
    const char *action;
    double seconds;
} rule;

static rule rules[MOST_RULES];
static size_t rule_count;
static long my_rank;
static bool sums;
static bool used_collective;
static uint64_t calls_in_attempt;

static void sleep_for(double seconds)
{
    struct timespec length = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&length, &length) != 0) {
    }
}

static bool leave_mark(const char *mark, int flags)
{
    int fd = open(mark, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (fd >= 0) {
        dprintf(fd, "%ld\n", (long)getpid());
        close(fd);
    }
    return fd >= 0;
}

static void act(mr_task *task, mr_bytes action, double seconds, const char *mark)
{
    if (mr_equal(action, mr_string("crash"))) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        raise(SIGSEGV);
    } else if (mr_equal(action, mr_string("kill"))) {
        raise(SIGKILL);
    } else if (mr_equal(action, mr_string("freeze"))) {
        raise(SIGSTOP);
    } else if (mr_equal(action, mr_string("freeze-host"))) {
        kill(getppid(), SIGSTOP);
        raise(SIGSTOP);
    } else if (mr_equal(action, mr_string("exit"))) {
        _exit(0);
    } else if (mr_equal(action, mr_string("fail"))) {
        mr_fail(task, "told to fail");
    } else if (mr_equal(action, mr_string("refuse"))) {
        mr_refuse(task, "told to refuse");
    } else if (mr_equal(action, mr_string("babble"))) {
        fputs("[host][btl_tcp_frag.c:135:mca_btl_tcp_frag_send] ", stderr);
        fputs("writev failed: Broken pipe (32)\n[job] a Broken pipe of its own\n[no end", stderr);
    } else if (mr_equal(action, mr_string("spawn"))) {
        if (fork() == 0) {
            sleep_for(3600);
        }
    } else if (mr_equal(action, mr_string("hang"))) {
        sleep_for(3600);
    } else if (mr_equal(action, mr_string("wait"))) {
        char release[2 * NAME_SIZE];
        snprintf(release, sizeof release, "%s.go", mark);
        while (access(release, F_OK) != 0) {
            sleep_for(0.01);
        }
    } else {
        sleep_for(seconds);
    }
}

static bool takes_turn(size_t number, char *mark)
{
    for (long turn = 0; turn < rules[number].times; turn++) {
        snprintf(mark, NAME_SIZE, "marks/%zu-%ld", number, turn);
        if (leave_mark(mark, O_EXCL)) {
            return true;
        }
    }
    return rules[number].times == ANY;
}

static void reach(const char *place, mr_task *task)
{
    for (size_t i = 0; i < rule_count; i++) {
        rule *each = &rules[i];
        char mark[NAME_SIZE] = "";
        if (strcmp(each->place, place) == 0 && (each->rank == ANY || each->rank == my_rank) &&
            (each->task == ANY || each->task == mr_task_number(task)) &&
            atomic_fetch_sub(&each->skip, 1) <= 0 && takes_turn(i, mark)) {
            act(task, mr_string(each->action), each->seconds, mark);
        }
    }
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    int code = PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                               recvtype, comm, request);
    used_collective = true;
    reach("shuffle", NULL);
    return code;
}

#define LAST_CONTROL_TAG 2 /* as in comm/internal.h */

/* Higher tags carry a shuffle without the collective. Recovery follows the first rule. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int code = PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
    int size = 1;
    MPI_Comm_size(comm, &size);
    if (tag > LAST_CONTROL_TAG && !used_collective && dest == (my_rank + 1) % size) {
        reach("shuffle", NULL);
    }
    if (tag > LAST_CONTROL_TAG && access("marks/0-0", F_OK) == 0) {
        reach("recovery", NULL);
    }
    return code;
}

/* In a sanitized build, tests/sanitizer_hooks.c has this in place of PMPI_Init_thread. */
__attribute__((weak)) int start_mpi_unchecked(int *argc, char ***argv, int required, int *provided);

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    reach("init", NULL);
    return (start_mpi_unchecked != NULL ? start_mpi_unchecked
                                        : PMPI_Init_thread)(argc, argv, required, provided);
}

int MPI_Finalize(void)
{
    reach("finalize", NULL);
    return PMPI_Finalize();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    reach("commit", NULL);
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int remove(const char *path)
{
    if (strstr(path, ".millrace-") != NULL) {
        reach("cleanup", NULL);
    }
    return unlink(path) == 0 ? 0 : rmdir(path);
}

int fsync(int fd)
{
    reach("sync", NULL);
    return (int)syscall(SYS_fsync, fd);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void begin(mr_task *task)
{
    (void)task;
    calls_in_attempt = 0;
}

static mr_bytes next_word(mr_bytes *line)
{
    const char *space = memchr(line->data, ' ', line->size);
    mr_bytes word = mr_bytes_of(line->data, space ? (size_t)(space - line->data) : line->size);
    size_t taken = word.size + (space != NULL);
    *line = mr_bytes_of(line->data + taken, line->size - taken);
    return word;
}

/* Faults strike once an attempt has emitted and counted something, which must leave no trace. */
static void map(mr_task *task, mr_bytes line)
{
    mr_bytes name = next_word(&line);
    mr_count(task, "lines", 1);
    while (line.size > 0) {
        mr_bytes word = next_word(&line);
        if (word.size > 0 && word.data[0] == '!') {
            act(task, mr_bytes_of(word.data + 1, word.size - 1), 0, "");
        } else if (sums) {
            mr_emit_int(task, word, 1);
        } else {
            mr_emit(task, word, name);
        }
    }
    if (++calls_in_attempt == 2) {
        reach("map", task);
    }
}

static void reduce(mr_task *task, mr_bytes word, mr_values *values)
{
    char joined[1 << 16];
    size_t size = 0;
    for (mr_bytes value; mr_next_value(values, &value); size += value.size) {
        if (value.size > sizeof joined - size) {
            mr_refuse(task, "a word is too common");
            return;
        }
        memcpy(joined + size, value.data, value.size);
    }
    mr_emit(task, word, mr_bytes_of(joined, size));
    mr_count(task, "words", 1);
    if (++calls_in_attempt == 2) {
        reach("reduce", task);
    }
}

static void setup(mr_job *job)
{
    const char *kind = mr_job_option(job, "kind");
    sums = strcmp(kind, "sum") == 0;
    if (sums) {
        mr_job_set_aggregate(job, MR_SUM);
    }
    mr_job_set_arrangement(job, strcmp(kind, "sorted") == 0 ? MR_TOTAL_ORDER : MR_HASHED);
    if (mr_job_option(job, "script") != NULL) {
        mr_job_depend_on(job, mr_job_option(job, "script"));
    }
    char mark[NAME_SIZE];
    snprintf(mark, sizeof mark, "marks/rank-%ld", my_rank);
    leave_mark(mark, O_TRUNC);
    reach("setup", NULL);
}

static char *next_field(char **rest)
{
    char *field = strtok_r(*rest, " \n", rest);
    return field != NULL ? field : "";
}

static void read_rules(char *text)
{
    for (const char *place; rule_count < MOST_RULES && *(place = next_field(&text)) != '\0';) {
        rule *each = &rules[rule_count++];
        each->place = place;
        each->rank = strtol(next_field(&text), NULL, 10);
        each->task = strtol(next_field(&text), NULL, 10);
        each->skip = strtol(next_field(&text), NULL, 10);
        each->times = strtol(next_field(&text), NULL, 10);
        each->action = next_field(&text);
        each->seconds = strtod(next_field(&text), NULL);
    }
}

/* Runs in the supervisor. */
static void hide_launcher(void)
{
    unsetenv("PMIX_RANK");
}

/* The arguments are the kind, one input, and options: --quiet, -o OUTPUT, or --NAME VALUE. */
static int run_embedded(mr_job *job, int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    mr_job_set_option(job, "kind", argv[1]);
    mr_job_add_input(job, argv[2]);
    for (int i = 3; i < argc; i++) {
        const char *name = strcmp(argv[i], "-o") == 0 ? "output" : argv[i] + 2;
        mr_job_set_option(job, name, strcmp(name, "quiet") == 0 ? NULL : argv[++i]);
    }
    int status = (int)mr_run(job, MPI_COMM_WORLD);
    if (mr_job_left_mpi_damaged(job)) {
        leave_mark("marks/damaged", O_TRUNC);
        sleep_for(my_rank == 0 ? 0 : 3600);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    mr_job_free(job);
    MPI_Finalize();
    return status;
}

int main(int argc, char **argv)
{
    static char text[MOST_RULES * NAME_SIZE];
    const char *faults = getenv("FAULTS");
    const char *rank = getenv(getenv("PMIX_RANK") != NULL ? "PMIX_RANK" : "PMI_RANK");
    snprintf(text, sizeof text, "%s", faults != NULL ? faults : "");
    read_rules(text);
    my_rank = rank != NULL ? strtol(rank, NULL, 10) : 0;
    if (getenv("WITHOUT_PMIX") != NULL) {
        pthread_atfork(NULL, hide_launcher, NULL);
    }

    mr_job *job = mr_job_new("faulty");
    mr_job_add_argument(job, "kind", "sum, list or sorted");
    mr_job_add_option(job, "script", 0, "FILE", "A file that counts as part of the job's code");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map);
    mr_job_set_reduce(job, reduce);
    mr_job_set_hooks(job, MR_MAP, begin, NULL);
    mr_job_set_hooks(job, MR_REDUCE, begin, NULL);
    return (getenv("EMBEDDED") != NULL ? run_embedded : mr_main)(job, argc, argv);
}
