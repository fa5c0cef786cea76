#include "supervisor/isolate.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "supervisor/child.h"

enum {
    POLL_MILLISECONDS = 20,
    READ_SIZE = 64 * 1024
};

static _Noreturn void run_child(const isolation *request, int pipe_end, pid_t parent)
{
    setpgid(0, 0); /* so that ending it ends what it started too */
    child_die_with_parent(parent);
    failure why = {0};
    buffer reply = {0};
    buffer answer = {0};
    if (request->attempt(request->context, &reply, &why)) {
        buffer_check(&reply, &why);
    }
    buffer_put_u64(&answer, why.status);
    buffer_put_string(&answer, why.message);
    buffer_put_bytes(&answer, buffer_bytes(&reply));
    fflush(NULL);
    bool sent = !answer.failed && file_write(pipe_end, answer.data, answer.size, "a pipe", &why);
    _exit(sent ? MR_OK : MR_FAILED);
}

static bool read_answer(const isolation *request, pid_t child, int pipe_end, buffer *answer,
                        failure *why)
{
    double deadline = clock_now() + request->timeout;
    while (!atomic_load(request->cancelled)) {
        if (request->timeout > 0 && clock_now() > deadline) {
            return fail(why, "it ran for longer than --task-timeout %g", request->timeout);
        }
        bool exited =
            !child_is_running(child); /* a process that it started may keep the pipe open */
        struct pollfd readable = {.fd = pipe_end, .events = POLLIN};
        int ready = poll(&readable, 1, POLL_MILLISECONDS);
        if (ready < 0 && errno != EINTR) {
            return fail_errno(why, "cannot wait for a child process");
        }
        if (ready == 0 && exited) {
            return true;
        }
        if (ready <= 0) {
            continue;
        }
        char *room = buffer_reserve(answer, READ_SIZE);
        if (room == NULL) {
            return fail_memory(why);
        }
        ssize_t size = read(pipe_end, room, READ_SIZE);
        if (size == 0) {
            return true;
        }
        if (size < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read from a child process");
        }
        answer->size += size > 0 ? (size_t)size : 0;
    }
    return fail(why, "the attempt is no longer needed");
}

static bool decode_answer(mr_bytes answer, int wait_status, buffer *reply, failure *why)
{
    cursor in = cursor_over(answer);
    mr_status status = (mr_status)cursor_u32(&in);
    const char *message = cursor_string(&in);
    mr_bytes body = cursor_bytes(&in);
    if (in.failed) {
        char death[128];
        child_describe_exit(wait_status, death, sizeof death);
        return fail(why, "it %s", death);
    }
    if (status != MR_OK) {
        return failure_to_false(failure_set(why, status, 0, "%s", message));
    }
    buffer_append(reply, body.data, body.size);
    return buffer_check(reply, why);
}

static bool collect_child(const isolation *request, pid_t child, int pipe_end, buffer *reply,
                          failure *why)
{
    setpgid(child, child); /* whichever of the two comes first */
    buffer answer = {0};
    bool ok = read_answer(request, child, pipe_end, &answer, why);
    kill(-child, SIGKILL); /* one that is already exiting keeps its own status */
    int wait_status = child_wait(child);
    ok = ok && decode_answer(buffer_bytes(&answer), wait_status, reply, why);
    buffer_free(&answer);
    return ok;
}

bool isolate_run(const isolation *request, buffer *reply, failure *why)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(why, "cannot make a pipe");
    }
    pid_t parent = getpid();
    fflush(NULL); /* or both would write what is buffered */
    if (request->output != NULL) {
        map_output_before_fork(request->output);
    }
    pid_t child = fork();
    bool ok = child >= 0 || fail_errno(why, "cannot start a child process");
    if (request->output != NULL) {
        map_output_after_fork(request->output, child == 0);
    }
    if (child == 0) {
        close(ends[0]);
        run_child(request, ends[1], parent);
    }
    close(ends[1]);
    ok = ok && collect_child(request, child, ends[0], reply, why);
    close(ends[0]);
    return ok;
}
