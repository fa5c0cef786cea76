/* Runs a command once for each point of a grid or a table, and gathers a row from each. The points
 * are the tasks of a farm; the job itself then copies their rows to the output. */
#include "sweep/sweep.h"

#include <fnmatch.h>
#include <unistd.h>

#include "jobs.h"
#include "setup.h"
#include "stream/scripts.h"

#define CHECKPOINT_SUFFIX ".checkpoint"

static void free_state(void *state)
{
    sweep_state *sweep = state;
    if (sweep == NULL) {
        return;
    }
    for (size_t i = 0; i < sweep->axis_count; i++) {
        grid_axis_free(&sweep->axes[i]);
    }
    if (sweep->points != NULL) {
        fclose(sweep->points);
    }
    free(sweep->axes);
    free(sweep->words);
    free(sweep->first_point.data);
    free(sweep->is_text);
    free(sweep);
}

static size_t count_values(const mr_job *job, const char *option)
{
    size_t count = 0;
    while (mr_job_option_at(job, option, count) != NULL) {
        count++;
    }
    return count;
}

/* Points are too costly to lose, so a sweep always has a checkpoint. */
static void set_default_checkpoint(mr_job *job, const char *output)
{
    char path[PATH_MAX + sizeof CHECKPOINT_SUFFIX];
    size_t size = strlen(output);
    while (size > 1 && output[size - 1] == '/') {
        size--;
    }
    if (size > 0 && size < PATH_MAX &&
        (output[size - 1] != '.' || realpath(output, path) == NULL)) {
        *(char *)mempcpy(path, output, size) = '\0';
    }
    if (size > 0 && size < PATH_MAX) {
        stpcpy(strchr(path, '\0'), CHECKPOINT_SUFFIX);
        mr_job_set_option(job, "checkpoint", path);
    }
}

/* The front process must know the inputs and the checkpoint too, and it runs no setup. */
static void read_command_line(mr_job *job, const mr_command_line *typed)
{
    sweep_state *sweep = job_new_state(job, sizeof *sweep, free_state);
    if (sweep == NULL) {
        return;
    }
    for (size_t i = 0; i < typed->word_count; i++) {
        if (strcmp(typed->words[i], "--") == 0) {
            if (typed->operand_count > typed->word_count - i - 1) {
                mr_job_refuse(job, "\"%s\" stands before the --, but belongs to no option",
                              typed->operands[0]);
            }
            break;
        }
    }
    for (size_t i = 0; i < count_values(job, "params"); i++) {
        mr_job_add_input(job, mr_job_option_at(job, "params", i));
    }
    const char *output = mr_job_option(job, "output");
    sweep->named_checkpoint = mr_job_option(job, "checkpoint");
    if (sweep->named_checkpoint == NULL && output != NULL) {
        set_default_checkpoint(job, output);
    }
    if (job_has_option(job, "extend")) {
        mr_job_set_option(job, "overwrite", NULL);
    }
}

static bool is_shell(const char *word)
{
    return fnmatch("?(*/)?(ba|da|k|z)sh", word, FNM_EXTMATCH) == 0;
}

/* Scripts are found in a command as a shell would read it. */
static void declare_files(mr_job *job, const sweep_state *sweep)
{
    char *quoted = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&quoted, &size);
    for (size_t i = 0; out != NULL && i < sweep->word_count; i++) {
        const char *word = sweep->words[i];
        bool is_script =
            i > 1 && strcmp(sweep->words[i - 1], "-c") == 0 && is_shell(sweep->words[i - 2]);
        fputs(is_script ? "; " : "'", out);
        for (; *word != '\0'; word++) {
            fputs(*word == '\'' && !is_script ? "'\\''" : (char[]){*word, '\0'}, out);
        }
        fputs(is_script ? "\n: " : "' ", out);
        /* The script's $0 is often "sh", which would make its first argument look like a script. */
        i += is_script && i + 1 < sweep->word_count && is_shell(sweep->words[i + 1]);
    }
    if (out == NULL || (ferror(out) | fclose(out)) != 0) {
        mr_job_fail(job, "out of memory");
    } else if (job_has_option(job, "checkpoint")) {
        stream_scripts_declare(job, quoted);
    }
    free(quoted);
    for (size_t i = 0; i < count_values(job, "file"); i++) {
        const char *path = mr_job_option_at(job, "file", i);
        if (access(path, R_OK) != 0) {
            mr_job_refuse(job, "cannot read --file %s", path);
        }
        mr_job_depend_on(job, path);
    }
}

static void check_usage(mr_job *job, const sweep_state *sweep)
{
    const char *program = sweep->words[0];
    if (program == NULL) {
        mr_job_refuse(job, "give the command after --, as in: sweep --grid x=1,2 -- ./run {x}");
    } else if (sweep->word_count == 1 && strchr(program, ' ') != NULL &&
               access(program, F_OK) != 0) {
        mr_job_refuse(job,
                      "the command is one word, \"%s\", and no shell splits it: leave out the "
                      "quotes, or put sh -c before it",
                      program);
    } else if (sweep->axis_count == 0 && !sweep->has_table) {
        mr_job_refuse(job, "sweep needs --grid or --params");
    } else if (!sweep->has_table &&
               (job_has_option(job, "where") || job_has_option(job, "types"))) {
        mr_job_refuse(job, "--where and --types apply to --params, not to a grid or the result");
    } else if (sweep->extends && !job_has_option(job, "output")) {
        mr_job_refuse(job, "--extend needs -o, the result to extend");
    } else if (sweep->extends && job_has_option(job, "spreadsheet")) {
        mr_job_refuse(job, "--extend cannot read back what --spreadsheet writes: convert the "
                           "result with millrace select afterwards");
    }
}

static void setup(mr_job *job)
{
    sweep_state *sweep = mr_job_state(job);
    size_t axes = count_values(job, "grid");
    sweep->word_count = count_values(job, "command");
    sweep->words = calloc(sweep->word_count + 1, sizeof *sweep->words);
    sweep->axes = calloc(axes + 1, sizeof *sweep->axes);
    if (sweep->words == NULL || sweep->axes == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    for (size_t i = 0; i < sweep->word_count; i++) {
        sweep->words[i] = mr_job_option_at(job, "command", i);
    }
    for (size_t i = 0; i < axes; i++) {
        grid_axis_parse(job, mr_job_option_at(job, "grid", i), &sweep->axes[sweep->axis_count++]);
    }
    sweep->has_table = job_has_option(job, "params") || job_has_option(job, "files-from");
    sweep->has_header = !job_has_option(job, "no-header");
    sweep->keeps_going = job_has_option(job, "keep-going");
    sweep->extends = job_has_option(job, "extend");
    sweep->timeout = mr_job_double_option(job, "task-timeout", 0.001, 1e9, 0);
    sweep->attempts = mr_job_int_option(job, "max-attempts", 1, INT64_MAX, 1);
    check_usage(job, sweep);
    declare_files(job, sweep);
    mr_job_set_farm(
        job, &(mr_farm){"point", sweep_plan, sweep_run, job_has_option(job, "backup-tasks")});
}

static void bind(mr_job *job)
{
    mr_job_set_schema(job, mr_job_table_schema(job, 0));
}

mr_job *sweep_job(void)
{
    mr_job *job = mr_job_new("sweep");
    mr_job_set_help(
        job,
        "Run a command once for each point, with {NAME} replaced by the point's values. A row has\n"
        "the point, status, seconds, and the JSON object on the last line, or else the output.",
        "millrace sweep --ranks all --grid t=1:2:0.1 --grid seed=0:20 -o runs.csv -- ./sim {t} "
        "{seed}\n"
        "millrace sweep --params cases.csv --keep-going --extend -o runs.csv -- python3 fit.py "
        "{file}");
    mr_job_add_option(job, "grid", 0, "NAME=VALUES",
                      "A,B,C or LO:HI[:STEP] without HI (repeatable)");
    mr_job_add_option(job, "params", 0, "TABLE",
                      "A point for each row, a parameter for each column");
    mr_job_add_option(job, "keep-going", 0, NULL,
                      "Record failed points and go on; the status is then 1");
    mr_job_add_option(job, "extend", 0, NULL,
                      "Keep the output's rows; run what it lacks or what failed");
    mr_job_add_option(job, "backup-tasks", 0, NULL, "Let a late point run twice at once");
    mr_job_add_option(job, "file", 0, "PATH", "A file whose change makes finished points stale");
    mr_job_take_command(job);
    mr_job_add_table_options(job);
    mr_job_set_command_line_hook(job, read_command_line);
    mr_job_set_setup(job, setup);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, mr_emit_batch);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    return job;
}
