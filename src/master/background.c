#include "master/background.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/notes.h"

#define REFRESH_SECONDS 1.0

static void ignore(work_item *work)
{
    (void)work;
}

static bool is_idle(executor *thread)
{
    return executor_backlog(thread, QUEUE_DISK) == 0 || executor_collect(thread, 0);
}

struct stderr_writer {
    work_item work;
    executor *thread;
    buffer pending;
    buffer writing; /* the thread's, while it has the work item */
};

/* Line by line, so that no line is torn by another rank's. */
static void write_lines(work_item *work)
{
    buffer *text = &((stderr_writer *)work)->writing;
    for (size_t at = 0, size = 0; at < text->size; at += size) {
        const char *end = memchr(text->data + at, '\n', text->size - at);
        size = end != NULL ? (size_t)(end + 1 - text->data) - at : text->size - at;
        say_raw(mr_bytes_of(text->data + at, size));
    }
    buffer_free(text);
}

stderr_writer *stderr_writer_new(failure *why)
{
    stderr_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL || (writer->thread = executor_with_queues(1U << QUEUE_DISK, why)) == NULL) {
        free(writer);
        return NULL;
    }
    writer->work = (work_item){.run = write_lines, .done = ignore};
    say_defer(&writer->pending);
    return writer;
}

void stderr_writer_free(stderr_writer *writer)
{
    if (writer != NULL) {
        say_defer(NULL);
        executor_free(writer->thread);
        say_raw(buffer_bytes(&writer->pending));
        buffer_free(&writer->pending);
        free(writer);
    }
}

bool stderr_writer_poll(stderr_writer *writer)
{
    bool idle = is_idle(writer->thread);
    if (!idle || writer->pending.size == 0) {
        return idle;
    }
    writer->writing = writer->pending;
    writer->pending = (buffer){0};
    executor_submit(writer->thread, QUEUE_DISK, &writer->work);
    return false;
}

struct folder_poller {
    work_item work;
    executor *thread;
    double last_round;
    double last_refresh;

    /* The thread's, while it has the work item. */
    polled_folders folders;
    uint32_t ranks;
    bool refreshes;
    buffer deaths; /* pairs of rank and cause */
    failure takeover;
};

static void record_death(void *context, uint32_t rank, const char *cause)
{
    buffer_put_u64(context, rank);
    buffer_put_string(context, cause);
}

static void poll_folders(work_item *work)
{
    folder_poller *poller = (folder_poller *)work;
    if (poller->refreshes && poller->folders.saved != NULL) {
        checkpoint_refresh(poller->folders.saved, &poller->takeover);
    }
    if (poller->refreshes) {
        staging_dir_refresh(poller->folders.space);
    }
    if (poller->ranks > 1) {
        roll_call call = {.size = poller->ranks, .lose = record_death, .context = &poller->deaths};
        roll_read_notes(&call, poller->folders.lost_folder);
    }
}

folder_poller *folder_poller_new(failure *why)
{
    folder_poller *poller = array_new(1, sizeof *poller, why);
    if (poller == NULL || (poller->thread = executor_with_queues(1U << QUEUE_DISK, why)) == NULL) {
        free(poller);
        return NULL;
    }
    poller->work = (work_item){.run = poll_folders, .done = ignore};
    return poller;
}

void folder_poller_free(folder_poller *poller)
{
    if (poller != NULL) {
        executor_free(poller->thread);
        buffer_free(&poller->deaths);
        free(poller);
    }
}

void folder_poller_start(folder_poller *poller, polled_folders folders, uint32_t ranks, double now)
{
    if (executor_backlog(poller->thread, QUEUE_DISK) > 0 ||
        now - poller->last_round < ROLL_CALL_SECONDS) {
        return;
    }
    poller->folders = folders;
    poller->ranks = ranks;
    poller->refreshes = now - poller->last_refresh >= REFRESH_SECONDS;
    poller->last_refresh = poller->refreshes ? now : poller->last_refresh;
    poller->last_round = now;
    executor_submit(poller->thread, QUEUE_DISK, &poller->work);
}

bool folder_poller_collect(folder_poller *poller, const roll_call *call, failure *why)
{
    if (!is_idle(poller->thread)) {
        return false;
    }
    for (cursor in = cursor_over(buffer_bytes(&poller->deaths)); in.rest.size > 0 && !in.failed;) {
        uint32_t rank = cursor_u32(&in);
        const char *cause = cursor_string(&in);
        if (!in.failed) {
            call->lose(call->context, rank, cause);
        }
    }
    buffer_free(&poller->deaths);
    if (failure_is_set(&poller->takeover)) {
        fail_as(why, &poller->takeover);
        failure_clear(&poller->takeover);
    }
    return true;
}
