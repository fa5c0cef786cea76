/* Running the command for one point, and recording its row. */
#include "sweep/sweep.h"

#include <ctype.h>
#include <jansson.h>
#include <signal.h>
#include <unistd.h>

#include "command/command.h"
#include "sweep/placeholders.h"

/* Slurm signals a job's processes one by one, so the command may hear of a stop before the rank. */
#define SIGNAL_DELAY_SECONDS 1.0

typedef struct point_run {
    mr_task *task;
    sweep_state *sweep;
    const char *version;
    member_list point;
    char **arguments;

    size_t output_limit;
    job_buffer output; /* its end */
    size_t output_size;
    bool output_is_cut;
    command_exit exit;
    double seconds;
} point_run;

static void keep_end(point_run *run)
{
    size_t excess = run->output_size - run->output_limit;
    memmove(run->output.data, run->output.data + excess, run->output_limit);
    run->output_size = run->output_limit;
    run->output_is_cut = true;
}

static void take_output(void *context, mr_bytes block)
{
    point_run *run = context;
    if (run->output_size > 2 * run->output_limit) {
        keep_end(run);
    }
    if (job_buffer_reserve(run->task, &run->output, run->output_size + block.size) != NULL) {
        memcpy(run->output.data + run->output_size, block.data, block.size);
        run->output_size += block.size;
    }
}

static mr_bytes last_line(mr_bytes text)
{
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1])) {
        text.size--;
    }
    const char *newline = memrchr(text.data, '\n', text.size);
    size_t start = newline != NULL ? (size_t)(newline + 1 - text.data) : 0;
    const char *overwrite = memrchr(text.data + start, '\r', text.size - start);
    start = overwrite != NULL ? (size_t)(overwrite + 1 - text.data) : start;
    return mr_bytes_of(text.data + start, text.size - start);
}

/* `names` has those of all results, and gets the one that is chosen. */
static void write_result(const point_run *run, FILE *out, const mr_member *result, json_t *names)
{
    char *name = strdup(result->name);
    for (bool is_renamed = false;
         name != NULL &&
         (is_fixed_column(name) || member_find(run->point, mr_string(name)) != NULL ||
          (is_renamed && json_object_get(names, name) != NULL));
         is_renamed = true) {
        char *taken = name;
        name = asprintf(&name, "%s" PRINTED_SUFFIX, taken) >= 0 ? name : NULL;
        free(taken);
    }
    if (name != NULL && json_object_set_new_nocheck(names, name, json_integer(-1)) == 0) {
        member_write(out, false, name, result);
    } else {
        mr_fail(run->task, "out of memory");
    }
    free(name);
}

/* Of two members with one name the last counts, as in Python. */
static void write_members(const point_run *run, FILE *out, member_list results)
{
    json_t *names = json_object();
    for (size_t i = 0; i < results.count; i++) {
        if (json_object_set_new_nocheck(names, results.items[i].name,
                                        json_integer((json_int_t)i)) != 0) {
            mr_fail(run->task, "out of memory");
        }
    }
    for (size_t i = 0; i < results.count; i++) {
        if (json_integer_value(json_object_get(names, results.items[i].name)) == (json_int_t)i) {
            write_result(run, out, &results.items[i], names);
        }
    }
    json_decref(names);
}

static void write_results(point_run *run, FILE *out)
{
    if (run->output_size > run->output_limit) {
        keep_end(run);
    }
    mr_member output = {OUTPUT_COLUMN, run->output_size > 0 ? run->output.data : "",
                        run->output_size, MR_TEXT};
    mr_bytes line = last_line(mr_bytes_of(output.text, output.size));
    mr_json *parser =
        line.size > 0 && line.data[line.size - 1] == '}' ? mr_json_new(run->task) : NULL;
    member_list results;
    if (mr_json_parse(parser, line, &results.items, &results.count)) {
        write_members(run, out, results);
    } else if (output.size > 0 || run->exit.status == 0) {
        if (run->output_is_cut) {
            mr_warn(
                run->task, "cut",
                "only the last %zu KiB of a point's output are kept; a larger --memory keeps more",
                run->output_limit / 1024);
        } else if (parser != NULL) {
            mr_warn(
                run->task, "json",
                "a point's last line ends in } but is not a JSON object, so it is kept as text");
        }
        while (output.size > 0 &&
               (output.text[output.size - 1] == '\n' || output.text[output.size - 1] == '\r')) {
            output.size--;
        }
        if (!is_utf8(mr_bytes_of(output.text, output.size))) {
            mr_warn(run->task, "utf8", "bytes of a point's output that are not UTF-8 are replaced");
        }
        write_members(run, out, (member_list){&output, 1});
    }
    mr_json_free(parser);
}

static void record(point_run *run)
{
    const command_exit *exit = &run->exit;
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (out != NULL) {
        for (size_t i = 0; i < run->point.count; i++) {
            member_write(out, i == 0, run->point.items[i].name, &run->point.items[i]);
        }
        fprintf(out, ",\"" STATUS_COLUMN "\":%d,\"" SECONDS_COLUMN "\":%.6f", exit->status,
                run->seconds);
        write_results(run, out);
        if (exit->status != 0) {
            member_write(out, false, ERRORS_COLUMN,
                         &(mr_member){"", exit->errors, strlen(exit->errors), MR_TEXT});
        }
        fputs("}\n", out);
    }
    bool stops = exit->status != 0 && !run->sweep->keeps_going;
    if (out == NULL || (ferror(out) | fclose(out)) != 0) {
        mr_fail(run->task, "out of memory");
    } else if (!mr_should_stop(run->task)) {
        journal_append(run->task, &run->sweep->journal, run->version, mr_bytes_of(line, size),
                       stops);
    }
    free(line);
    if (exit->status != 0) {
        mr_farm_fail(run->task, stops, "it %s%s%s", exit->ending,
                     *exit->errors != '\0' ? ":\n" : "", exit->errors);
    }
    if (stops) {
        mr_warn(run->task, "stop", "no further point starts; with --keep-going they would");
    }
    if (exit->left_running) {
        mr_warn(run->task, "left", "a point left processes running, which were killed");
    }
}

/* A command that handles SIGTERM may exit with any status, and half its work done. */
static bool was_interrupted(const point_run *run)
{
    int died_of = run->exit.status - 128;
    bool may_be_stop = died_of == SIGTERM || died_of == SIGINT || died_of == SIGHUP ||
                       died_of == SIGKILL || died_of == SIGUSR1;
    double until = command_clock() + (may_be_stop ? SIGNAL_DELAY_SECONDS : 0);
    while (mr_farm_signal(run->task) == 0 && !mr_should_stop(run->task) &&
           command_clock() < until) {
        usleep(10000);
    }
    int number = mr_farm_signal(run->task);
    if (number != 0 && (number != SIGUSR1 || died_of == SIGUSR1)) {
        mr_fail(run->task, "it was stopped by signal %d (%s)", number, strsignal(number));
    }
    return mr_should_stop(run->task);
}

/* Returns whether to try again. */
static bool attempt(point_run *run, bool is_last)
{
    run->output_size = 0;
    run->output_is_cut = false;
    double start = command_clock();
    job_command *command =
        command_start(run->task, &(command_request){.arguments = run->arguments,
                                                    .timeout = run->sweep->timeout,
                                                    .context = run,
                                                    .on_output = take_output});
    bool has_ended = command != NULL && command_finish(command, &run->exit);
    run->seconds = command_clock() - start;
    has_ended = has_ended && !was_interrupted(run);
    bool retries = has_ended && run->exit.status != 0 && !is_last;
    if (has_ended && !retries) {
        record(run);
    }
    command_free(command);
    return retries;
}

void sweep_run(mr_task *task, mr_bytes work)
{
    sweep_state *sweep = mr_state(task);
    job_buffer members = {0};
    /* A row must fit the size limit even if JSON needs six bytes for each. */
    point_run run = {task,
                     sweep,
                     work.data,
                     point_decode(task,
                                  mr_bytes_of(work.data + VERSION_SIZE, work.size - VERSION_SIZE),
                                  &members),
                     .arguments = calloc(sweep->word_count + 1, sizeof(char *)),
                     .output_limit = mr_size_limit(task) / 8};
    if (run.arguments == NULL) {
        mr_fail(task, "out of memory");
    }
    for (size_t i = 0; run.arguments != NULL && i < sweep->word_count; i++) {
        run.arguments[i] = placeholders_fill(task, sweep->words[i], run.point);
    }
    for (int64_t tries = 1; !mr_should_stop(task) && attempt(&run, tries == sweep->attempts);) {
        tries++;
    }
    for (size_t i = 0; run.arguments != NULL && i < sweep->word_count; i++) {
        free(run.arguments[i]);
    }
    free(run.arguments);
    free(run.output.data);
    free(members.data);
}
