/* Runs shell commands as map, combine and reduce, in the manner of Hadoop Streaming. */
#include <stdio.h>
#include <stdlib.h>

#include "jobs.h"
#include "stream/command.h"
#include "stream/scripts.h"
#include "stream/shell.h"

#define NO_REDUCE "NONE"

typedef struct stream_state {
    char *map;
    char *combine; /* or NULL */
    char *reduce;  /* or NULL */
    bool whole_files;
    char *mapped_path; /* the input of the latest mapper */
} stream_state;

static void free_state(void *context)
{
    stream_state *state = context;
    free(state->map);
    free(state->combine);
    free(state->reduce);
    free(state->mapped_path);
    free(state);
}

static void end_command(mr_task *task)
{
    stream_command_end(mr_local(task));
    mr_set_local(task, NULL);
}

static const char *split_path(const mr_task *task)
{
    uint64_t start = 0;
    uint64_t size = 0;
    return mr_split_path(task, &start, &size);
}

/* A mapper expects a table's header first, and a line end within quotes does not end a record. */
static bool is_table(const char *path)
{
    const char *slash = strrchr(path, '/');
    return fnmatch("*.@(csv|tsv|tab|psv)?(.*)", slash != NULL ? slash + 1 : path,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void warn_of_split_table(mr_task *task)
{
    uint64_t start = 0;
    uint64_t size = 0;
    const char *path = mr_split_path(task, &start, &size);
    if (start > 0 && is_table(path)) {
        mr_warn(task, "stream table",
                "--split-size cuts %s at line ends, even within quotes, and only its first mapper"
                " gets its header",
                path);
    }
}

/* A split has one file, but each page of a crawl has a path of its own. NULL on failure. */
static stream_command *mapper_for(mr_task *task, const char *path)
{
    stream_state *state = mr_state(task);
    if (mr_local(task) != NULL && strcmp(state->mapped_path, path) == 0) {
        return mr_local(task);
    }
    end_command(task);
    free(state->mapped_path);
    state->mapped_path = strdup(path);
    if (state->mapped_path == NULL) {
        mr_fail(task, "out of memory");
    }
    if (!mr_should_stop(task)) {
        stream_request request = {"map", state->map, path, state->whole_files ? path : NULL};
        mr_set_local(task, stream_command_start(task, &request));
    }
    return mr_local(task);
}

static void map(mr_task *task, mr_bytes block)
{
    stream_command *mapper = mapper_for(task, mr_path(task));
    if (mapper != NULL) {
        stream_command_write(mapper, block);
        if (mr_block_shape(task) != MR_LINES) {
            stream_command_write(mapper, mr_string("\n"));
        }
    }
}

/* A split in which no record begins has its mapper too. */
static void end_map(mr_task *task)
{
    const stream_state *state = mr_state(task);
    if (mr_local(task) == NULL && !state->whole_files) {
        mapper_for(task, split_path(task));
    }
    warn_of_split_table(task);
    end_command(task);
}

static void read_path(mr_task *task, mr_source *source)
{
    (void)task;
    mr_source_deliver(source, mr_string(mr_source_path(source)));
}

static void begin_combine(mr_task *task)
{
    const stream_state *state = mr_state(task);
    stream_request request = {"combine", state->combine, state->mapped_path, NULL};
    mr_set_local(task, stream_command_start(task, &request));
}

/* With no reducer the combiner runs once more, so that the rows do not depend on the splits. */
static void begin_reduce(mr_task *task)
{
    const stream_state *state = mr_state(task);
    stream_request request = {"reduce", state->reduce, NULL, NULL};
    if (state->reduce == NULL) {
        request = (stream_request){"combine", state->combine, NULL, NULL};
    }
    mr_set_local(task, stream_command_start(task, &request));
}

static void write_pair(mr_task *task, mr_bytes key, mr_bytes value)
{
    stream_command_write_pair(mr_local(task), key, value);
}

static void write_group(mr_task *task, mr_bytes key, mr_values *values)
{
    for (mr_bytes value; mr_next_value(values, &value);) {
        write_pair(task, key, value);
    }
}

/* The option's command as the shell should get it, or NULL. */
static char *read_command(mr_job *job, const char *option)
{
    const char *typed = mr_job_option(job, option);
    if (typed == NULL) {
        return NULL;
    }
    typed += strspn(typed, " \t\n");
    char *command = NULL;
    if (*typed == '\0') {
        mr_job_refuse(job, "--%s needs a command", option);
    } else if (asprintf(&command, "%s%s", stream_scripts_needs_folder(typed) ? "./" : "", typed) <
               0) {
        mr_job_fail(job, "out of memory");
        command = NULL;
    } else if (mr_job_option(job, "checkpoint") != NULL ||
               mr_job_option(job, "overwrite") != NULL) {
        stream_scripts_declare(job, command);
    }
    return command;
}

static void declare_files(mr_job *job)
{
    const char *path = NULL;
    for (size_t i = 0; (path = mr_job_option_at(job, "file", i)) != NULL; i++) {
        if (!is_file(path, F_OK)) {
            mr_job_refuse(job, "--file %s is not a file", path);
        }
        mr_job_depend_on(job, path);
    }
}

static void configure_reduce(mr_job *job, const stream_state *state)
{
    if (state->reduce != NULL && strcmp(state->reduce, NO_REDUCE) == 0) {
        if (state->combine != NULL) {
            mr_job_refuse(job, "--combine needs sorted keys, and --reduce NONE sorts nothing");
        }
        mr_job_set_arrangement(job, MR_INPUT_ORDER);
    } else if (state->combine != NULL) {
        mr_job_set_combine(job, write_group);
        mr_job_set_hooks(job, MR_COMBINE, begin_combine, end_command);
        mr_job_set_reduce(job, write_group);
        mr_job_set_hooks(job, MR_REDUCE, begin_reduce, end_command);
    } else if (state->reduce != NULL) {
        mr_job_set_rewrite(job, write_pair);
        mr_job_set_hooks(job, MR_REDUCE, begin_reduce, end_command);
    }
}

static void setup(mr_job *job)
{
    stream_state *state = calloc(1, sizeof *state);
    if (state == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    mr_job_set_state(job, state, free_state);
    if (mr_job_option(job, "map") == NULL) {
        mr_job_refuse(job, "stream needs --map COMMAND");
    }
    state->map = read_command(job, "map");
    state->combine = read_command(job, "combine");
    state->reduce = read_command(job, "reduce");
    state->whole_files = mr_job_option(job, "whole-files") != NULL;
    if (state->whole_files) {
        mr_job_set_reader(job, read_path, MR_WHOLE_FILES);
    }
    if (mr_job_option(job, "split-size") == NULL) {
        mr_job_keep_files_whole(job, is_table);
    }
    declare_files(job);
    configure_reduce(job, state);
}

mr_job *stream_job(void)
{
    mr_job *job = mr_job_new("stream");
    mr_job_set_help(job, "Run shell commands as map, combine and reduce, as Hadoop Streaming does.",
                    "mpirun -np 4 millrace stream --map ./map.py --reduce ./sum.py logs -o out.h5\n"
                    "millrace stream --map 'cut -d, -f2' --reduce 'uniq -c' sales.csv\n"
                    "millrace stream --whole-files --map 'sha256sum \"$1\"' --reduce NONE images");
    mr_job_add_option(job, "map", 0, "COMMAND",
                      "Reads a split's lines, prints KEY<tab>VALUE lines");
    mr_job_add_option(job, "combine", 0, "COMMAND", "Shrinks sorted batches of map's output");
    mr_job_add_option(job, "reduce", 0, "COMMAND",
                      "Reads a partition's lines, sorted by key; NONE: do not even sort");
    mr_job_add_option(job, "whole-files", 0, NULL,
                      "Give each mapper a file's path, as $1 and as its input");
    mr_job_add_option(job, "file", 0, "PATH", "A file whose change makes a checkpoint stale");
    mr_job_set_setup(job, setup);
    mr_job_plan_by_input(job);
    mr_job_set_block_map(job, map);
    mr_job_set_hooks(job, MR_MAP, NULL, end_map);
    return job;
}
