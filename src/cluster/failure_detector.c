#include "cluster/failure_detector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

#define POLL_SECONDS 0.1
#define REFRESH_SECONDS 1.0
/* MPI may report a death before the supervisor has said why. */
#define BROKEN_GRACE_SECONDS 0.5

static void read_note(failure_detector *self, const char *name)
{
    int64_t rank = 0;
    if (!quantity_parse_int(name, &rank) || rank < 1 || rank >= self->members->size) {
        return;
    }
    failure ignored = {0};
    buffer cause = {0};
    char *path = string_format(&ignored, "%s/%s", self->lost_folder, name);
    bool known = path != NULL && file_load(path, &cause, &ignored);
    buffer_append(&cause, "", 1);
    buffer_put_u64(&self->deaths, (uint64_t)rank);
    buffer_put_string(&self->deaths, known && !cause.failed ? cause.data : "died");
    buffer_free(&cause);
    free(path);
}

static void poll_files(work_item *work)
{
    failure_detector *self = (failure_detector *)work;
    if (self->refreshes) {
        self->refresh_leases(self->members->context, &self->refreshing);
    }
    string_list names = {0};
    if (self->members->size > 1) {
        folder_list(self->lost_folder, &names, &(failure){0}); /* or else the time-out finds them */
    }
    for (size_t i = 0; i < names.count; i++) {
        read_note(self, names.items[i]);
    }
    string_list_free(&names);
}

bool failure_detector_open(failure_detector *self, failure *why)
{
    return io_thread_open(&self->io, poll_files, why);
}

void failure_detector_close(failure_detector *self)
{
    executor_free(self->io.thread);
    buffer_free(&self->deaths);
    free(self->lost_folder);
}

bool failure_detector_collect(failure_detector *self)
{
    if (!io_thread_is_idle(&self->io)) {
        return false;
    }
    for (cursor in = cursor_over(buffer_bytes(&self->deaths)); in.rest.size > 0 && !in.failed;) {
        uint32_t rank = cursor_u32(&in);
        const char *cause = cursor_string(&in);
        if (!in.failed) {
            self->members->peers[rank].is_dead = true;
            membership_lose(self->members, rank, cause);
        }
    }
    buffer_free(&self->deaths);
    if (failure_is_set(&self->refreshing)) {
        fail_as(&self->lease_failure, &self->refreshing);
        failure_clear(&self->refreshing);
    }
    return true;
}

static void check_timeout(membership *members, uint32_t rank, double now, double timeout)
{
    peer *each = &members->peers[rank];
    if (mailbox_heard_from(members->mail, rank)) {
        each->last_received = now;
    }
    double silence = each->said_goodbye ? 0 : now - each->last_received;
    if (silence > timeout) {
        char cause[64];
        snprintf(cause, sizeof cause, "was silent for %g s", timeout);
        membership_lose(members, rank, cause);
    } else if (mailbox_is_broken(members->mail, rank) && silence > BROKEN_GRACE_SECONDS) {
        membership_lose(members, rank, "can no longer be reached");
    }
}

void failure_detector_poll(failure_detector *self, double now, double timeout)
{
    if (self->polls_files && failure_detector_collect(self) &&
        now - self->last_file_poll >= POLL_SECONDS) {
        self->refreshes = now - self->last_refresh >= REFRESH_SECONDS;
        self->last_refresh = self->refreshes ? now : self->last_refresh;
        self->last_file_poll = now;
        io_thread_start(&self->io);
    }
    if (now - self->last_timeout_check > POLL_SECONDS) {
        self->last_timeout_check = now;
        for (uint32_t rank = 1; rank < self->members->size; rank++) {
            check_timeout(self->members, rank, now, timeout);
        }
    }
}

bool failure_detector_has_departed(const failure_detector *self, uint32_t rank)
{
    char *path =
        string_format(&(failure){0}, "%s/%" PRIu32 DEPARTED_SUFFIX, self->lost_folder, rank);
    bool departed = path != NULL && access(path, F_OK) == 0;
    free(path);
    return departed;
}
