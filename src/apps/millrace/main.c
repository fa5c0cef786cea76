/* The millrace program: it finds a command by name and runs it. */
#include <stdlib.h>
#include <unistd.h>

#include "apps/millrace/commands.h"
#include "base/module.h"
#include "command/command.h"
#include "command/subreaper.h"
#include "jobs.h"
#include "supervisor/launcher.h"

/* A command that has a program of its own, so that no other loads its libraries. */
typedef struct program {
    const char *file;
    bool is_built;
    const char *needs;
} program;

static const program CRAWL = {"millrace-crawl", HAVE_CRAWL,
                              "libcurl, Gumbo and LMDB (libcurl4-openssl-dev, libgumbo-dev and "
                              "liblmdb-dev), and build it again with -DMILLRACE_CRAWL=ON"};
static const program KV = {"millrace-kv", HAVE_KV,
                           "LMDB and libevent (liblmdb-dev and libevent-dev), and build it again "
                           "with -DMILLRACE_KV=ON"};

/* Has one of make_job, tool and program. */
typedef struct command {
    const char *name;
    const char *summary;
    mr_job *(*make_job)(void);
    const tool_spec *tool;
    const program *program;
    bool runs_commands;
} command;

static void find_keeper(void)
{
    static char path[PATH_MAX];
    failure why = {0};
    if (!module_find_file(SUBREAPER_NAME, path, &why)) {
        exit(tool_finish(&why));
    }
    command_set_keeper(path);
}

/* Each table ends with an empty row. */
static const command jobs[] = {
    {"wordcount", "Count how often each word occurs", .make_job = wordcount_job},
    {"sort", "Sort a table, lines or fixed-size records", .make_job = sort_job},
    {"grep", "Find the lines that match a pattern", .make_job = grep_job},
    {"index", "List the files in which each word occurs", .make_job = index_job},
    {"stream", "Run commands in any language as map and reduce", .make_job = stream_job,
     .runs_commands = true},
    {"sweep", "Run a command once for each set of parameters", .make_job = sweep_job,
     .runs_commands = true},
    {"kmer", "Count the k-mers of FASTA and FASTQ files", .make_job = kmer_job},
    {"pagerank", "Rank the nodes of a graph, or the pages of a crawl", .make_job = pagerank_job},
    {"components", "Find the connected components of a graph", .make_job = components_job},
    {"aggregate", "Count, sum and summarise a table in groups", .make_job = aggregate_job},
    {"join", "Join two tables on equal keys", .make_job = join_job},
    {"distinct", "Keep the first of a table's equal rows", .make_job = distinct_job},
    {"select", "Pick columns and rows of a table, or convert it", .make_job = select_job},
    {"shuffle", "Put rows or lines in a random order", .make_job = shuffle_job},
    {"histogram", "Count the values of datasets or columns in equal bins",
     .make_job = histogram_job},
    {"reduce", "Reduce a NetCDF or HDF5 variable over dimensions", .make_job = reduce_job},
    {"crawl", "Fetch the pages of a web site, with their text and links", .program = &CRAWL},
    {0},
};

static const command tools[] = {
    {"cat", "Print the rows of a result", .tool = &CAT_TOOL},
    {"info", "Show what a result holds, and which job made it", .tool = &INFO_TOOL},
    {"validate", "Check the parts, order and checksums of a result", .tool = &VALIDATE_TOOL},
    {"gen", "Write repeatable input for benchmarks", .tool = &GEN_TOOL},
    {"kv", "Serve keys and values to Redis clients, or get and put them", .program = &KV},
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
    puts("Usage: millrace JOB [--ranks N] [OPTION]... INPUT... [-o OUTPUT]\n"
         "       millrace TOOL [OPTION]... ARGUMENT...\n"
         "MapReduce for HPC, on MPI and HDF5.");
    print_commands("Jobs", jobs);
    print_commands("Tools", tools);
    puts("\nExamples:\n"
         "  millrace wordcount --ranks 4 books/ -o counts.h5\n"
         "  millrace cat --top 10 counts.h5\n"
         "  millrace sort --ranks all --memory 1G huge.txt -o sorted.txt\n"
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

/* Replaces this process, so that a launcher or a shell sees no difference. */
static int execute(const program *wanted, char **argv)
{
    failure why = {0};
    char path[PATH_MAX];
    if (!wanted->is_built) {
        refuse(&why, "this millrace was built without %s: install %s", argv[1], wanted->needs);
    } else if (module_find_file(wanted->file, path, &why)) {
        execv(path, argv);
        fail_errno(&why, "cannot run %s", path);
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
    if (found->program != NULL) {
        return execute(found->program, argv);
    }
    if (found->tool != NULL) {
        return tool_main(found->tool, argc - 1, argv + 1);
    }
    if (found->runs_commands) {
        find_keeper();
    }
    char title[64]; /* for the job's --help */
    snprintf(title, sizeof title, "millrace %s", found->name);
    argv[1] = title;
    return mr_main(found->make_job(), argc - 1, argv + 1);
}
