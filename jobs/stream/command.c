#include "stream/command.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stream/environment.h"
#include "stream/errors.h"
#include "stream/lines.h"
#include "stream/pipelines.h"
#include "stream/process.h"
#include "stream/shell.h"
#include "stream/subreaper.h"

enum {
    PIPE_SIZE = 64 * 1024,
    POLL_MILLISECONDS = 20, /* between calls of mr_should_stop */
    SHOWN_TEXT = 600,       /* of a command, in a message */
    SHOWN_WRITER = 150
};

struct stream_command {
    mr_task *task;
    const char *role;
    const char *text;
    stream_process process;
    stream_lines output;
    stream_errors errors;
    size_t unsent;
    char to_send[PIPE_SIZE];
    char received[PIPE_SIZE];
};

static bool is_open(const stream_command *command, stream_channel channel)
{
    return command->process.fds[channel] >= 0;
}

static void fail_call(stream_command *command, const char *verb, int error)
{
    mr_fail(command->task, "cannot %s the %s command: %s", verb, command->role, strerror(error));
}

stream_command *stream_command_start(mr_task *task, const stream_request *request)
{
    stream_command *command = calloc(1, sizeof *command);
    char **environment = stream_environment_new(task, request->path);
    char *script = stream_pipelines_add_checks(request->text);
    bool ok = command != NULL && environment != NULL && script != NULL;
    if (ok) {
        command->task = task;
        command->role = command->output.role = request->role;
        command->text = request->text;
        ok = stream_process_start(&command->process, script, request->argument, environment);
        if (!ok) {
            fail_call(command, "start", errno);
        }
    } else {
        mr_fail(task, "out of memory");
    }
    stream_environment_free(environment);
    free(script);
    if (!ok) {
        free(command);
        return NULL;
    }
    return command;
}

/* False if the pipe held nothing. */
static bool receive(stream_command *command, stream_channel channel)
{
    if (!is_open(command, channel) || mr_should_stop(command->task)) {
        return false;
    }
    ssize_t size = read(command->process.fds[channel], command->received, PIPE_SIZE);
    if (size == 0) {
        stream_process_close(&command->process, channel);
    } else if (size < 0 && errno != EAGAIN) {
        fail_call(command, "read from", errno);
    } else if (size > 0 && channel == STREAM_OUTPUT) {
        stream_lines_add(&command->output, command->task,
                         mr_bytes_of(command->received, (size_t)size));
    } else if (size > 0) {
        stream_errors_add(&command->errors, command->task,
                          mr_bytes_of(command->received, (size_t)size));
    }
    return size > 0;
}

static void fail_by_status(stream_command *command, const stream_exit_report *report,
                           const char *errors)
{
    char ending[256];
    int status = report->wait_status;
    if (report->writer_status != 0) {
        const char *writer = command->text + strnlen(command->text, (size_t)report->writer_offset);
        int size = (int)(shell_skip_to(writer, "|") - writer);
        while (size > 0 && writer[size - 1] == ' ') {
            size--;
        }
        snprintf(ending, sizeof ending, "failed within a pipeline: `%.*s` exited with status %d",
                 size < SHOWN_WRITER ? size : SHOWN_WRITER, writer, report->writer_status);
    } else if (WIFSIGNALED(status)) {
        snprintf(ending, sizeof ending, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    } else {
        snprintf(ending, sizeof ending, "exited with status %d", WEXITSTATUS(status));
    }
    mr_fail(command->task, "the %s command `%.*s%s` %s%s%s", command->role, SHOWN_TEXT,
            command->text, strlen(command->text) > SHOWN_TEXT ? "..." : "", ending,
            *errors != '\0' ? "; its standard error ends:\n" : "", errors);
}

static void check_exit(stream_command *command, const stream_exit_report *report)
{
    mr_task *task = command->task;
    const char *errors = stream_errors_finish(&command->errors, task);
    if (report->start_error != 0) {
        fail_call(command, "start", report->start_error);
        return;
    }
    if (report->wait_status != 0 || report->writer_status != 0) {
        fail_by_status(command, report, errors);
        return;
    }
    stream_lines_finish(&command->output, task);
    if (report->left_running) {
        mr_warn(task, "stream leftovers",
                "the %s command left processes running, which were killed; if it should wait for "
                "them, end it with `wait`",
                command->role);
    }
    if (*errors != '\0') {
        mr_warn(task, command->role, "one %s command's standard error ends:\n%s", command->role,
                errors);
    }
}

/* The subreaper has sent its report, so all that the command wrote is in the pipes. */
static void on_command_exit(stream_command *command)
{
    stream_exit_report report;
    bool reported =
        read(command->process.fds[STREAM_CONTROL], &report, sizeof report) == sizeof report;
    while (reported && (receive(command, STREAM_OUTPUT) || receive(command, STREAM_ERRORS))) {
    }
    stream_process_end(&command->process);
    if (reported) {
        check_exit(command, &report);
    } else {
        mr_fail(command->task,
                "the %s command `%.*s` was killed along with its stream-keeper process",
                command->role, SHOWN_TEXT, command->text);
    }
}

/* Waits a moment for the command to take input or end, and deals with what it writes. */
static void poll_command(stream_command *command)
{
    struct pollfd polled[STREAM_CHANNELS];
    for (stream_channel channel = 0; channel < STREAM_CHANNELS; channel++) {
        polled[channel] = (struct pollfd){.fd = command->process.fds[channel],
                                          .events = channel == STREAM_INPUT ? POLLOUT : POLLIN};
    }
    if (poll(polled, STREAM_CHANNELS, POLL_MILLISECONDS) < 0) {
        if (errno != EINTR) {
            fail_call(command, "wait for", errno);
        }
        return;
    }
    for (stream_channel channel = STREAM_OUTPUT; channel <= STREAM_ERRORS; channel++) {
        if (polled[channel].revents != 0) {
            receive(command, channel);
        }
    }
    if (polled[STREAM_CONTROL].revents != 0) {
        on_command_exit(command);
    }
}

static void wait_for_exit(stream_command *command)
{
    if (!mr_should_stop(command->task)) {
        stream_process_close(&command->process, STREAM_INPUT);
    }
    while (is_open(command, STREAM_CONTROL) && !mr_should_stop(command->task)) {
        poll_command(command);
    }
}

static void send_now(stream_command *command, mr_bytes bytes)
{
    while (bytes.size > 0 && is_open(command, STREAM_INPUT) && !mr_should_stop(command->task)) {
        ssize_t size = write(command->process.fds[STREAM_INPUT], bytes.data, bytes.size);
        if (size >= 0) {
            bytes = mr_bytes_of(bytes.data + size, bytes.size - (size_t)size);
        } else if (errno == EAGAIN) {
            poll_command(command);
        } else if (errno == EPIPE) { /* mr_main ignores SIGPIPE */
            wait_for_exit(command);
        } else {
            fail_call(command, "write to", errno);
        }
    }
}

static void flush_input(stream_command *command)
{
    send_now(command, mr_bytes_of(command->to_send, command->unsent));
    command->unsent = 0;
}

void stream_command_write(stream_command *command, mr_bytes bytes)
{
    if (bytes.size > PIPE_SIZE - command->unsent) {
        flush_input(command);
    }
    if (bytes.size > PIPE_SIZE) {
        send_now(command, bytes);
    } else if (bytes.size > 0) {
        memcpy(command->to_send + command->unsent, bytes.data, bytes.size);
        command->unsent += bytes.size;
    }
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
        flush_input(command);
        wait_for_exit(command);
        stream_process_end(&command->process);
        free(command->output.partial.data);
        free(command);
    }
}
