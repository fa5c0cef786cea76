#include "master/background.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/notes.h"

#define REFRESH_SECONDS 1.0

static void ignore(chore *work)
{
    (void)work;
}

static bool is_idle(crew *thread)
{
    return crew_backlog(thread, LANE_DISK) == 0 || crew_collect(thread, 0);
}

struct stderr_writer {
    chore work;
    crew *thread;
    buffer pending;
    buffer writing; /* the thread's, while it has the chore */
};

/* Line by line, so that no line is torn by another rank's. */
static void write_lines(chore *work)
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
    if (writer == NULL || (writer->thread = crew_with_lanes(1U << LANE_DISK, why)) == NULL) {
        free(writer);
        return NULL;
    }
    writer->work = (chore){.run = write_lines, .done = ignore};
    say_defer(&writer->pending);
    return writer;
}

void stderr_writer_free(stderr_writer *writer)
{
    if (writer != NULL) {
        say_defer(NULL);
        crew_free(writer->thread);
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
    crew_submit(writer->thread, LANE_DISK, &writer->work);
    return false;
}

struct folder_poller {
    chore work;
    crew *thread;
    double last_round;
    double last_refresh;

    /* The thread's, while it has the chore. */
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

static void poll_folders(chore *work)
{
    folder_poller *poller = (folder_poller *)work;
    if (poller->refreshes && poller->folders.saved != NULL) {
        checkpoint_refresh(poller->folders.saved, &poller->takeover);
    }
    if (poller->refreshes) {
        workspace_refresh(poller->folders.space);
    }
    if (poller->ranks > 1) {
        roll_call call = {.size = poller->ranks, .lose = record_death, .context = &poller->deaths};
        roll_read_notes(&call, poller->folders.lost_folder);
    }
}

folder_poller *folder_poller_new(failure *why)
{
    folder_poller *poller = array_new(1, sizeof *poller, why);
    if (poller == NULL || (poller->thread = crew_with_lanes(1U << LANE_DISK, why)) == NULL) {
        free(poller);
        return NULL;
    }
    poller->work = (chore){.run = poll_folders, .done = ignore};
    return poller;
}

void folder_poller_free(folder_poller *poller)
{
    if (poller != NULL) {
        crew_free(poller->thread);
        buffer_free(&poller->deaths);
        free(poller);
    }
}

void folder_poller_start(folder_poller *poller, polled_folders folders, uint32_t ranks, double now)
{
    if (crew_backlog(poller->thread, LANE_DISK) > 0 ||
        now - poller->last_round < ROLL_CALL_SECONDS) {
        return;
    }
    poller->folders = folders;
    poller->ranks = ranks;
    poller->refreshes = now - poller->last_refresh >= REFRESH_SECONDS;
    poller->last_refresh = poller->refreshes ? now : poller->last_refresh;
    poller->last_round = now;
    crew_submit(poller->thread, LANE_DISK, &poller->work);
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
