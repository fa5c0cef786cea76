/* Which ranks live. A guardian leaves a note when its rank dies; silence covers all other ways. */
#include "master/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

#define ROLL_CALL_SECONDS 0.1
/* MPI may report a death before the guardian has said why. */
#define BROKEN_GRACE_SECONDS 0.5
/* How long the end of a job waits for a guardian that is taking its leave. */
#define DEPARTURE_SECONDS 3.0

static void lose(master *self, uint32_t rank, const char *cause)
{
    member *gone = &self->members[rank];
    master_broadcast(self, &(message){.kind = MESSAGE_RANK_LOST, .task = rank});
    gone->lost = true;
    self->damaged = true;
    self->awaited -= self->finishing ? !gone->said_bye : !gone->ready;

    const char *host = self->log.ranks[rank].host;
    if (!self->interrupted) {
        say("lost rank %" PRIu32 "%s%s: it %s%s", rank, host != NULL ? " on " : "",
            host != NULL ? host : "", cause,
            self->log.phase < PHASE_COMMIT ? "; the others take over its work" : "");
    }
    failure ignored = {0}; /* only the record lacks it */
    journal_lose_rank(&self->log, rank, cause, &ignored);
    if (self->pass_is_running) {
        dispatch_event(self, (event){.kind = EVENT_RANK_LOST, .rank = rank}, NULL);
    }
}

static void read_note(master *self, const char *name)
{
    int64_t rank = 0;
    if (!quantity_parse_int(name, &rank) || rank < 1 || rank >= self->size ||
        self->members[rank].lost) {
        return;
    }
    failure ignored = {0};
    buffer cause = {0};
    char *path = string_format(&ignored, "%s/%s", self->lost_folder, name);
    bool known = path != NULL && file_load(path, &cause, &ignored);
    buffer_append(&cause, "", 1);
    lose(self, (uint32_t)rank, known && !cause.failed ? cause.data : "died");
    buffer_free(&cause);
    free(path);
}

static void read_notes(master *self)
{
    failure ignored = {0}; /* the time-out still finds the dead */
    string_list names = {0};
    folder_list(self->lost_folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        read_note(self, names.items[i]);
    }
    string_list_free(&names);
}

static void call_roll(master *self)
{
    if (self->leases_are_taken) {
        read_notes(self);
    }
    for (uint32_t rank = 1; rank < self->size; rank++) {
        const member *each = &self->members[rank];
        double silence = self->context->awake - each->last_heard;
        if (each->lost || each->said_bye) {
            continue;
        }
        if (silence > self->chosen->worker_timeout) {
            char cause[64];
            snprintf(cause, sizeof cause, "was silent for %g s", self->chosen->worker_timeout);
            lose(self, rank, cause);
        } else if (mailbox_is_broken(self->mail, rank) && silence > BROKEN_GRACE_SECONDS) {
            lose(self, rank, "can no longer be reached");
        }
    }
}

void roster_keep_watch(master *self)
{
    double now = self->context->awake;
    if (self->size == 1) {
        return;
    }
    if (now - self->last_heartbeat > heartbeat_interval(self->chosen)) {
        self->last_heartbeat = now;
        master_broadcast(self, &(message){.kind = MESSAGE_HEARTBEAT});
    }
    if (now - self->last_roll_call > ROLL_CALL_SECONDS) {
        self->last_roll_call = now;
        call_roll(self);
    }
}

static bool has_departed(const master *self, uint32_t rank)
{
    failure ignored = {0};
    char *path = string_format(&ignored, "%s/%" PRIu32 DEPARTED_SUFFIX, self->lost_folder, rank);
    bool departed = path != NULL && access(path, F_OK) == 0;
    free(path);
    return departed;
}

void roster_see_off_the_lost(master *self)
{
    watch *guardian = self->context->guardian;
    double deadline = self->context->awake + (guardian->is_guarded ? DEPARTURE_SECONDS : 0);
    for (uint32_t rank = 1; self->committed && rank < self->size; rank++) {
        while (self->members[rank].lost && !has_departed(self, rank)) {
            if (self->context->awake >= deadline) {
                guardian->has_strays = true;
                return;
            }
            master_pump(self);
        }
    }
}
