/* The millrace program: it finds a command by name and hands over. */
#include <unistd.h>

#include "apps/millrace/commands.h"
#include "apps/tool.h"
#include "base/module.h"
#include "jobs.h"
#include "stream/subreaper.h"
#include "supervisor/launcher.h"

typedef struct command {
    const char *name;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
    mr_job *(*make_job)(void);         /* in place of `run` */
    const char *summary;
} command;

static int run_job(mr_job *job, int argc, char **argv)
{
    char title[64]; /* for the job's --help */
    snprintf(title, sizeof title, "millrace %s", argv[0]);
    argv[0] = title;
    return mr_main(job, argc, argv);
}

static int stream_main(int argc, char **argv)
{
    failure why = {0};
    char subreaper[PATH_MAX];
    return module_find_file(STREAM_SUBREAPER_NAME, subreaper, &why)
               ? run_job(stream_job(subreaper), argc, argv)
               : tool_finish(&why);
}

/* Replaces this process, so that a launcher or a shell sees no difference. The program gets the
 * whole command line. `needs` is NULL unless the build left it out. */
static int execute(const char *program, const char *needs, char **argv)
{
    failure why = {0};
    char path[PATH_MAX];
    if (needs != NULL) {
        refuse(&why, "this millrace was built without %s: install %s", argv[0], needs);
    } else if (module_find_file(program, path, &why)) {
        execv(path, argv - 1);
        fail_errno(&why, "cannot run %s", path);
    }
    return tool_finish(&why);
}

static int crawl_main(int argc, char **argv)
{
    (void)argc;
    return execute("millrace-crawl",
                   HAVE_CRAWL ? NULL
                              : "libcurl, Gumbo and LMDB (libcurl4-openssl-dev, libgumbo-dev and "
                                "liblmdb-dev), and build it again with -DMILLRACE_CRAWL=ON",
                   argv);
}

static int kv_main(int argc, char **argv)
{
    (void)argc;
    return execute("millrace-kv",
                   HAVE_KV ? NULL
                           : "LMDB and libevent (liblmdb-dev and libevent-dev), and build it again "
                             "with -DMILLRACE_KV=ON",
                   argv);
}

/* Each table ends with an empty row. */
static const command jobs[] = {
    {"wordcount", NULL, wordcount_job, "Count how often each word occurs"},
    {"sort", NULL, sort_job, "Sort lines or fixed-size records"},
    {"grep", NULL, grep_job, "Find the lines that match a pattern"},
    {"index", NULL, index_job, "List the files in which each word occurs"},
    {"stream", stream_main, NULL, "Run commands in any language as map and reduce"},
    {"kmer", NULL, kmer_job, "Count the k-mers of FASTA and FASTQ files"},
    {"pagerank", NULL, pagerank_job, "Rank the nodes of a graph, or the pages of a crawl"},
    {"components", NULL, components_job, "Find the connected components of a graph"},
    {"histogram", NULL, histogram_job, "Count the values of an HDF5 dataset in equal bins"},
    {"crawl", crawl_main, NULL, "Fetch the pages of a web site, with their text and links"},
    {0},
};

static const command tools[] = {
    {"cat", cat_main, NULL, "Print the rows of a result"},
    {"info", info_main, NULL, "Show what a result holds, and which job made it"},
    {"validate", validate_main, NULL, "Check the parts, order and checksums of a result"},
    {"gen", gen_main, NULL, "Write repeatable input for benchmarks"},
    {"kv", kv_main, NULL, "Serve keys and values to Redis clients, or get and put them"},
    {0},
};

static const command *find_command(const command *table, const char *name)
{
    for (; table->name != NULL; table++) {
        if (strcmp(table->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

static void print_commands(const char *heading, const command *table)
{
    printf("\n%s:\n", heading);
    for (; table->name != NULL; table++) {
        printf("  %-12s%s\n", table->name, table->summary);
    }
}

static void print_help(void)
{
    puts("Usage: [mpirun -np N] millrace JOB [OPTION]... INPUT... [-o OUTPUT]\n"
         "       millrace TOOL [OPTION]... ARGUMENT...\n"
         "MapReduce for HPC, on MPI and HDF5.");
    print_commands("Jobs", jobs);
    print_commands("Tools", tools);
    puts("\nExamples:\n"
         "  mpirun -np 4 millrace wordcount books/ -o counts.h5\n"
         "  millrace cat --top 10 counts.h5\n"
         "  mpirun -np 4 millrace sort --memory 1G huge.txt -o sorted.txt\n"
         "\n\"millrace COMMAND --help\" lists a command's options; \"millrace --version\" gives the"
         " version.\n"
         "Exit status: 0 done, 1 failed, 2 bad usage or unusable input, 75 stopped and resumable.");
}

static int run_without_command(const char *word)
{
    failure why = {0};
    if (word == NULL) {
        refuse(&why, "name a job or a tool (see millrace --help)");
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
               strcmp(word, "help") == 0) {
        if (launcher_is_first_copy()) {
            print_help();
        }
    } else if (strcmp(word, "--version") == 0) {
        printf("millrace %s\n", mr_version());
    } else if (word[0] == '-') {
        refuse(&why, "name a job or a tool before %s (see millrace --help)", word);
    } else {
        refuse(&why, "unknown command \"%s\" (see millrace --help)", word);
    }
    return tool_finish(&why);
}

int main(int argc, char **argv)
{
    tool_set_up_process();
    if (argc < 2) {
        return run_without_command(NULL);
    }
    const command *found = find_command(jobs, argv[1]);
    if (found == NULL) {
        found = find_command(tools, argv[1]);
    }
    if (found == NULL) {
        return run_without_command(argv[1]);
    }
    return found->run != NULL ? found->run(argc - 1, argv + 1)
                              : run_job(found->make_job(), argc - 1, argv + 1);
}
