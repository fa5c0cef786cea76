/* For LD_PRELOAD: emulates nodes of $RANKS_PER_NODE ranks by giving them host names of their own,
 * and counts what each rank sends through MPI's profiling interface. MPI_Finalize writes the counts
 * to $TRAFFIC_FOLDER/RANK.json.
 *
 * $RELAY_FAULT is "RANK SKIP SIGNAL": that rank gets the signal just before it passes on a
 * broadcast, after SKIP such sends. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    TAG_TREE = 2, /* as in comm/internal.h */
    SIZE_CLASSES = 32
};

typedef struct tally {
    long messages;
    long bytes;
} tally;

static int rank = -1;
static tally control;
static tally to_master;
static tally between_nodes[SIZE_CLASSES]; /* of the shuffle, by the logarithm of their size */
static atomic_long names_changed;
static long relays;

static int node_of(int member)
{
    const char *text = getenv("RANKS_PER_NODE");
    return text != NULL ? member / (int)strtol(text, NULL, 10) : 0;
}

static void add(tally *to, int bytes)
{
    to->messages++;
    to->bytes += bytes;
}

static void add_shuffled(int receiver, int bytes)
{
    if (bytes > 0 && node_of(receiver) != node_of(rank)) {
        add(&between_nodes[31 - __builtin_clz((unsigned)bytes)], bytes);
    }
}

static void strike_relay(void)
{
    char *text = getenv("RELAY_FAULT");
    if (text != NULL && strtol(text, &text, 10) == rank && strtol(text, &text, 10) == relays++) {
        kill(getpid(), (int)strtol(text, NULL, 10));
    }
}

#pragma GCC visibility push(default)

/* The first call of every job. Some test programs define MPI_Init_thread themselves. */
int MPI_Comm_size(MPI_Comm comm, int *size)
{
    int code = PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return code == MPI_SUCCESS ? PMPI_Comm_size(comm, size) : code;
}

int gethostname(char *name, size_t len)
{
    int (*real)(char *, size_t) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "gethostname");
    return rank < 0 ? real(name, len) : snprintf(name, len, "node%d", node_of(rank)) < 0;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag > TAG_TREE) {
        add_shuffled(dest, count);
    } else {
        add(dest == 0 ? &to_master : &control, count);
    }
    if (tag == TAG_TREE && dest != 0) {
        strike_relay();
    }
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    int size = 0;
    PMPI_Comm_size(comm, &size);
    for (int receiver = 0; receiver < size; receiver++) {
        add_shuffled(receiver, sendcounts[receiver]);
    }
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}

int rename(const char *old, const char *new)
{
    names_changed++;
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int MPI_Finalize(void)
{
    char path[4096];
    const char *folder = getenv("TRAFFIC_FOLDER");
    snprintf(path, sizeof path, "%s/%d.json", folder != NULL ? folder : ".", rank);
    struct rusage usage = {0};
    FILE *out = folder != NULL && getrusage(RUSAGE_SELF, &usage) == 0 ? fopen(path, "w") : NULL;
    if (out != NULL) {
        fprintf(out,
                "{\"peak_kib\": %ld, \"renames\": %ld, \"control\": [%ld, %ld], "
                "\"to_master\": [%ld, %ld], \"between_nodes\": [",
                usage.ru_maxrss, (long)names_changed, control.messages, control.bytes,
                to_master.messages, to_master.bytes);
        for (int i = 0; i < SIZE_CLASSES; i++) {
            fprintf(out, "[%ld, %ld]%s", between_nodes[i].messages, between_nodes[i].bytes,
                    i + 1 < SIZE_CLASSES ? ", " : "]}\n");
        }
        fclose(out);
    }
    return PMPI_Finalize();
}
