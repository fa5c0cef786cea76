#include "stream/command.h"

#include <errno.h>
#include <stdio.h>

#include "command/command.h"
#include "stream/environment.h"
#include "stream/lines.h"
#include "stream/pipelines.h"
#include "stream/shell.h"

#define COUNTER_PREFIX "reporter:counter:"
#define STATUS_PREFIX "reporter:status:"

enum {
    SHOWN_TEXT = 600, /* of a command, in a message */
    SHOWN_WRITER = 150
};

struct stream_command {
    mr_task *task;
    const char *role;
    const char *text;
    job_command *run;
    stream_lines output;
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
                "ignored \"" COUNTER_PREFIX "%s\", which is not GROUP,NAME and a whole number",
                report);
        return;
    }
    *name = '.';
    *amount = '\0';
    mr_count(task, report, number);
}

static bool take_report(void *context, char *line)
{
    stream_command *command = context;
    if (strncmp(line, COUNTER_PREFIX, strlen(COUNTER_PREFIX)) == 0) {
        line[strcspn(line, "\n")] = '\0';
        line += strlen(COUNTER_PREFIX);
        count(command->task, line + strspn(line, " \t"));
        return true;
    }
    return strncmp(line, STATUS_PREFIX, strlen(STATUS_PREFIX)) == 0;
}

static void take_output(void *context, mr_bytes block)
{
    stream_command *command = context;
    stream_lines_add(&command->output, command->task, block);
}

stream_command *stream_command_start(mr_task *task, const stream_request *request)
{
    stream_command *command = calloc(1, sizeof *command);
    char **variables = stream_environment_new(task, request->path);
    char *script = stream_pipelines_add_checks(request->text);
    if (command != NULL && variables != NULL && script != NULL) {
        command->task = task;
        command->role = command->output.role = request->role;
        command->text = request->text;
        const char *arguments[] = {"/bin/sh", "-c", script, "sh", request->argument, NULL};
        command->run = command_start(task, &(command_request){.arguments = (char *const *)arguments,
                                                              .variables = variables,
                                                              .context = command,
                                                              .on_output = take_output,
                                                              .takes_error_line = take_report});
    } else {
        mr_fail(task, "out of memory");
    }
    stream_environment_free(variables);
    free(script);
    if (command != NULL && command->run == NULL) {
        free(command);
        return NULL;
    }
    return command;
}

static void fail_by_status(stream_command *command, const command_exit *exit)
{
    char ending[256];
    snprintf(ending, sizeof ending, "%s", exit->ending);
    if (exit->writer_status != 0) {
        const char *writer = command->text + strnlen(command->text, (size_t)exit->writer_offset);
        int size = (int)(shell_skip_to(writer, "|") - writer);
        while (size > 0 && writer[size - 1] == ' ') {
            size--;
        }
        snprintf(ending, sizeof ending, "failed within a pipeline: `%.*s` exited with status %d",
                 size < SHOWN_WRITER ? size : SHOWN_WRITER, writer, exit->writer_status);
    }
    mr_fail(command->task, "the %s command `%.*s%s` %s%s%s", command->role, SHOWN_TEXT,
            command->text, strlen(command->text) > SHOWN_TEXT ? "..." : "", ending,
            *exit->errors != '\0' ? "; its standard error ends:\n" : "", exit->errors);
}

static void check_exit(stream_command *command, const command_exit *exit)
{
    mr_task *task = command->task;
    if (exit->status != 0 || exit->writer_status != 0) {
        fail_by_status(command, exit);
        return;
    }
    stream_lines_finish(&command->output, task);
    if (exit->left_running) {
        mr_warn(task, "stream leftovers",
                "the %s command left processes running, which were killed; if it should wait for "
                "them, end it with `wait`",
                command->role);
    }
    if (*exit->errors != '\0') {
        mr_warn(task, command->role, "one %s command's standard error ends:\n%s", command->role,
                exit->errors);
    }
}

void stream_command_write(stream_command *command, mr_bytes bytes)
{
    command_write(command->run, bytes);
}

void stream_command_write_pair(stream_command *command, mr_bytes key, mr_bytes value)
{
    stream_command_write(command, key);
    if (value.data != NULL) {
        stream_command_write(command, mr_string("\t"));
        stream_command_write(command, value);
    }
    stream_command_write(command, mr_string("\n"));
}

void stream_command_end(stream_command *command)
{
    if (command != NULL) {
        command_exit exit;
        if (command_finish(command->run, &exit)) {
            check_exit(command, &exit);
        }
        command_free(command->run);
        free(command->output.partial.data);
        free(command);
    }
}
