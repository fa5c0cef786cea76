#include "stream/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "command/command.h"
#include "command/folder.h"
#include "stream/environment.h"
#include "stream/pipelines.h"
#include "stream/shipping.h"

enum {
    SHOWN_TEXT = 600, /* of a command, in a message */
    SHOWN_WRITER = 150
};

struct stream_command {
    mr_task *task;
    const stream_step *step;
    job_command *run;
    stream_lines output;
    char attempt[STREAM_ID_SIZE];
    char *log_path; /* NULL until there is something to log */
    int log;
};

/* `report` is GROUP,NAME,AMOUNT. */
static void count(mr_task *task, char *report)
{
    char *name = strchr(report, ',');
    char *amount = name != NULL ? strchr(name + 1, ',') : NULL;
    char *end = NULL;
    errno = 0;
    int64_t number = amount != NULL ? strtoll(amount + 1, &end, 10) : 0;
    if (amount == NULL || end == amount + 1 || end[strspn(end, " \t")] != '\0' || errno != 0) {
        mr_warn(task, "stream counter",
                "ignored \"%scounter:%s\", which is not GROUP,NAME and a whole number",
                ((const stream_plan *)mr_state(task))->reporter, report);
        return;
    }
    *name = '.';
    *amount = '\0';
    mr_count(task, report, number);
}

static bool skip_prefix(char **text, const char *prefix)
{
    bool has_it = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

static bool take_report(void *context, char *line)
{
    stream_command *command = context;
    const stream_plan *plan = mr_state(command->task);
    if (!skip_prefix(&line, plan->reporter)) {
        return false;
    }
    if (skip_prefix(&line, "counter:")) {
        line[strcspn(line, "\n")] = '\0';
        count(command->task, line + strspn(line, " \t"));
        return true;
    }
    return skip_prefix(&line, "status:");
}

static void take_output(void *context, mr_bytes block)
{
    stream_command *command = context;
    stream_lines_add(&command->output, command->task, block);
}

static void fail_log(const stream_command *command)
{
    mr_fail(command->task, "cannot write %s: %s", command->log_path, strerror(errno));
}

static void log_errors(void *context, mr_bytes block)
{
    stream_command *command = context;
    const stream_plan *plan = mr_state(command->task);
    if (command->log_path == NULL) {
        char *path = NULL;
        if (asprintf(&path, "%s/%s.%s.log", plan->log_folder, command->attempt,
                     command->step->role) < 0) {
            mr_fail(command->task, "out of memory");
            return;
        }
        command->log_path = path;
        command->log = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    }
    while (block.size > 0) {
        ssize_t size = command->log >= 0 ? write(command->log, block.data, block.size) : -1;
        if (size < 0) {
            fail_log(command);
            return;
        }
        block = mr_bytes_of(block.data + size, block.size - (size_t)size);
    }
}

static job_command *start(stream_command *command, char *const *variables, const char *path)
{
    mr_task *task = command->task;
    const stream_plan *plan = mr_state(task);
    char *const *words = command->step->words.items;
    const char *with_path[6] = {0};
    if (plan->whole_files && command->step == &plan->map) {
        memcpy(with_path, words, 4 * sizeof *words);
        with_path[4] = path;
        words = (char *const *)with_path;
    }
    char folder[PATH_MAX];
    if (!shipping_make_folder(task, command->step, folder)) {
        return NULL;
    }
    bool has_folder = *folder != '\0';
    job_command *run =
        command_start(task, &(command_request){.arguments = words,
                                               .variables = variables,
                                               .folder = has_folder ? folder : NULL,
                                               .removes_folder = has_folder,
                                               .context = command,
                                               .on_output = take_output,
                                               .on_errors = plan->log_folder ? log_errors : NULL,
                                               .takes_error_line = take_report});
    if (run == NULL && has_folder) {
        command_remove_folder(folder);
    }
    return run;
}

stream_command *stream_command_start(mr_task *task, const stream_step *step, const char *path)
{
    stream_command *command = malloc(sizeof *command);
    if (command == NULL) {
        mr_fail(task, "out of memory");
        return NULL;
    }
    *command =
        (stream_command){.task = task,
                         .step = step,
                         .output = {.role = step->role, .format = step->output, .emit = step->emit},
                         .log = -1};
    stream_strings variables = {0};
    if (stream_environment_fill(task, path, &variables, command->attempt)) {
        command->run = start(command, variables.items, path);
    } else {
        mr_fail(task, "out of memory");
    }
    stream_strings_free(&variables);
    if (command->run == NULL) {
        free(command);
        return NULL;
    }
    return command;
}

static void fail_by_status(stream_command *command, const command_exit *exit)
{
    const char *text = command->step->text;
    char ending[256];
    snprintf(ending, sizeof ending, "%s", exit->ending);
    if (exit->writer_status != 0) {
        bool is_substitution = false;
        mr_bytes writer = stream_pipelines_find(text, exit->writer_number, &is_substitution);
        snprintf(ending, sizeof ending, "failed within a %s: `%.*s` exited with status %d",
                 is_substitution ? "command substitution" : "pipeline",
                 writer.size < SHOWN_WRITER ? (int)writer.size : SHOWN_WRITER, writer.data,
                 exit->writer_status);
    }
    const char *log = command->log_path;
    mr_fail(command->task, "the %s command `%.*s%s` %s%s%s%s%s", command->step->role, SHOWN_TEXT,
            text, strlen(text) > SHOWN_TEXT ? "..." : "", ending,
            log != NULL ? "; its log is " : "", log != NULL ? log : "",
            *exit->errors != '\0' ? "; its standard error ends:\n" : "", exit->errors);
}

static void check_exit(stream_command *command, const command_exit *exit)
{
    mr_task *task = command->task;
    const stream_plan *plan = mr_state(task);
    const char *role = command->step->role;
    if ((exit->status != 0 || exit->writer_status != 0) && !(plan->ignores_status && exit->ran)) {
        fail_by_status(command, exit);
        return;
    }
    stream_lines_finish(&command->output, task);
    if (exit->left_running) {
        mr_warn(task, "stream leftovers",
                "the %s command left processes running, which were killed; if it should wait for "
                "them, end it with `wait`",
                role);
    }
    if (*exit->errors != '\0' && plan->log_folder == NULL) {
        mr_warn(task, role, "one %s command's standard error ends (--task-logs keeps it all):\n%s",
                role, exit->errors);
    }
}

void stream_command_write(stream_command *command, mr_bytes bytes)
{
    command_write(command->run, bytes);
}

void stream_command_end(stream_command *command)
{
    if (command == NULL) {
        return;
    }
    command_exit exit;
    if (command_finish(command->run, &exit)) {
        check_exit(command, &exit);
    }
    command_free(command->run);
    if (command->log >= 0 && close(command->log) != 0) {
        fail_log(command);
    }
    free(command->log_path);
    free(command->output.partial.data);
    free(command);
}
