#include "command/command.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "command/environment.h"
#include "command/errors.h"
#include "command/process.h"
#include "command/subreaper.h"

enum {
    PIPE_SIZE = 64 * 1024,
    POLL_MILLISECONDS = 20 /* between calls of mr_should_stop */
};

struct job_command {
    mr_task *task;
    command_request request;
    command_process process;
    subreaper_report report;
    command_errors errors;
    double started;
    bool timed_out;
    size_t unsent;
    char to_send[PIPE_SIZE];
    char received[PIPE_SIZE];
};

double command_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_open(const job_command *command, command_channel channel)
{
    return command->process.fds[channel] >= 0;
}

static void fail_call(mr_task *task, const char *verb)
{
    mr_fail(task, "cannot %s the command: %s", verb, strerror(errno));
}

job_command *command_start(mr_task *task, const command_request *request)
{
    job_command *command = malloc(sizeof *command);
    char **environment = command_environment_new(request->variables);
    if (command != NULL) {
        memset(command, 0, offsetof(job_command, to_send));
        command->task = task;
        command->started = command_clock();
        command->request = *request;
        command->errors.context = request->context;
        command->errors.takes_line = request->takes_error_line;
    }
    if (command == NULL || environment == NULL ||
        !command_process_start(&command->process, request, environment)) {
        fail_call(task, "start");
        free(command);
        command = NULL;
    }
    free(environment);
    return command;
}

/* False if the pipe held nothing. */
static bool receive(job_command *command, command_channel channel)
{
    if (!is_open(command, channel) || mr_should_stop(command->task)) {
        return false;
    }
    const command_request *request = &command->request;
    ssize_t size = read(command->process.fds[channel], command->received, PIPE_SIZE);
    if (size <= 0) {
        if (size == 0) {
            command_process_close(&command->process, channel);
        } else if (errno != EAGAIN) {
            fail_call(command->task, "read from");
        }
        return false;
    }
    mr_bytes block = mr_bytes_of(command->received, (size_t)size);
    if (channel == COMMAND_OUTPUT) {
        request->on_output(request->context, block);
    } else {
        command_errors_add(&command->errors, block);
        if (request->on_errors != NULL) {
            request->on_errors(request->context, block);
        }
    }
    return true;
}

/* The subreaper has sent its report, so all that the command wrote is in the pipes. */
static void on_command_exit(job_command *command)
{
    bool reported = read(command->process.fds[COMMAND_CONTROL], &command->report,
                         sizeof command->report) == sizeof command->report;
    while (reported && (receive(command, COMMAND_OUTPUT) || receive(command, COMMAND_ERRORS))) {
    }
    command_process_end(&command->process);
    if (!reported) {
        mr_fail(command->task, "the command was killed along with its " SUBREAPER_NAME " process");
    }
}

/* Waits a moment for the command to take input or end, and deals with what it writes. */
static void poll_command(job_command *command)
{
    struct pollfd polled[COMMAND_CHANNELS];
    for (command_channel channel = 0; channel < COMMAND_CHANNELS; channel++) {
        polled[channel] = (struct pollfd){.fd = command->process.fds[channel],
                                          .events = channel == COMMAND_INPUT ? POLLOUT : POLLIN};
    }
    if (poll(polled, COMMAND_CHANNELS, POLL_MILLISECONDS) < 0) {
        if (errno != EINTR) {
            fail_call(command->task, "wait for");
        }
        return;
    }
    for (command_channel channel = COMMAND_OUTPUT; channel <= COMMAND_ERRORS; channel++) {
        if (polled[channel].revents != 0) {
            receive(command, channel);
        }
    }
    if (polled[COMMAND_CONTROL].revents != 0) {
        on_command_exit(command);
    }
}

static void wait_for_exit(job_command *command)
{
    if (!mr_should_stop(command->task)) {
        command_process_close(&command->process, COMMAND_INPUT);
    }
    while (is_open(command, COMMAND_CONTROL) && !mr_should_stop(command->task)) {
        double timeout = command->request.timeout;
        command->timed_out = timeout > 0 && command_clock() - command->started > timeout;
        if (command->timed_out) {
            command_process_end(&command->process);
        } else {
            poll_command(command);
        }
    }
}

static void send_now(job_command *command, mr_bytes bytes)
{
    while (bytes.size > 0 && is_open(command, COMMAND_INPUT) && !mr_should_stop(command->task)) {
        ssize_t size = write(command->process.fds[COMMAND_INPUT], bytes.data, bytes.size);
        if (size >= 0) {
            bytes = mr_bytes_of(bytes.data + size, bytes.size - (size_t)size);
        } else if (errno == EAGAIN) {
            poll_command(command);
        } else if (errno == EPIPE) { /* mr_main ignores SIGPIPE */
            wait_for_exit(command);
        } else {
            fail_call(command->task, "write to");
        }
    }
}

static void flush_input(job_command *command)
{
    send_now(command, mr_bytes_of(command->to_send, command->unsent));
    command->unsent = 0;
}

void command_write(job_command *command, mr_bytes bytes)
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

bool command_finish(job_command *command, command_exit *exit)
{
    flush_input(command);
    wait_for_exit(command);
    if (mr_should_stop(command->task)) {
        return false;
    }
    const subreaper_report *report = &command->report;
    *exit = (command_exit){.errors = command_errors_finish(&command->errors),
                           .ran = report->start_error == 0,
                           .left_running = report->left_running,
                           .writer_status = report->writer_status,
                           .writer_number = report->writer_number};
    if (report->start_error != 0) {
        exit->status = report->start_error == ENOENT ? 127 : 126;
        snprintf(exit->ending, sizeof exit->ending, "could not be started: %s",
                 strerror(report->start_error));
    } else if (command->timed_out) {
        exit->status = 124; /* as timeout(1) gives it */
        snprintf(exit->ending, sizeof exit->ending, "was killed after %g s",
                 command->request.timeout);
    } else if (WIFSIGNALED(report->wait_status)) {
        int number = WTERMSIG(report->wait_status);
        exit->status = 128 + number;
        snprintf(exit->ending, sizeof exit->ending, "was killed by signal %d (%s)", number,
                 strsignal(number));
    } else {
        exit->status = WEXITSTATUS(report->wait_status);
        snprintf(exit->ending, sizeof exit->ending, "exited with status %d", exit->status);
    }
    return true;
}

void command_free(job_command *command)
{
    if (command != NULL) {
        command_process_end(&command->process);
        free(command);
    }
}
