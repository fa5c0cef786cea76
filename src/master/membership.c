/* Which ranks live, and what follows when one is lost. */
#include "master/state.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cluster/failure_detector.h"

static void lose(void *context, uint32_t rank, const char *cause)
{
    master *self = context;
    member *gone = &self->members[rank];
    if (gone->lost) {
        return;
    }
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
    event_log_lose_rank(&self->log, rank, cause, &ignored);
    if (self->pass_is_running) {
        dispatch_event(self, (event){.kind = EVENT_RANK_LOST, .rank = rank}, NULL);
    }
}

static roll_call roll_of(master *self)
{
    return (roll_call){self->mail, self->size, self->config->worker_timeout, lose, self};
}

static void call_roll(master *self)
{
    roll_call call = roll_of(self);
    for (uint32_t rank = 1; rank < self->size; rank++) {
        member *each = &self->members[rank];
        if (mailbox_heard_from(self->mail, rank)) {
            each->last_heard = self->context->awake;
        }
        if (!each->said_bye) {
            roll_judge_silence(&call, rank, self->context->awake - each->last_heard);
        }
    }
}

/* Returns whether the poller is idle. The commit checks the checkpoint's lease itself. */
static bool collect_poll(master *self)
{
    roll_call call = roll_of(self);
    failure ignored;
    failure_clear(&ignored);
    return folder_poller_collect(self->poller, &call,
                                 self->log.phase < PHASE_COMMIT ? &self->why : &ignored);
}

static void stop_polling(master *self)
{
    self->leases_are_taken = false;
    while (!collect_poll(self)) {
        master_poll(self);
    }
}

void membership_keep_watch(master *self)
{
    double now = self->context->awake;
    if (self->leases_are_taken && collect_poll(self)) {
        folder_poller_start(self->poller,
                            (polled_folders){self->space, self->saved, self->lost_folder},
                            self->size, now);
    }
    if (self->size == 1) {
        return;
    }
    if (now - self->last_heartbeat > heartbeat_interval(self->config)) {
        self->last_heartbeat = now;
        master_broadcast(self, &(message){.kind = MESSAGE_HEARTBEAT});
    }
    if (now - self->last_roll_call > ROLL_CALL_SECONDS) {
        self->last_roll_call = now;
        call_roll(self);
    }
}

static bool wait_for_departures(master *self, failure *why)
{
    (void)why;
    rank_status *supervisor = self->context->supervisor;
    double deadline = clock_now() + (supervisor->is_supervised ? DEPARTURE_SECONDS : 0);
    for (uint32_t rank = 1; rank < self->size; rank++) {
        while (self->members[rank].lost && !roll_has_departed(self->lost_folder, rank)) {
            if (clock_now() >= deadline) {
                supervisor->must_abort = true;
                return false;
            }
            clock_sleep(ROLL_CALL_SECONDS / 10);
        }
    }
    return true;
}

void membership_see_off_the_lost(master *self)
{
    stop_polling(self);
    if (self->committed && self->log.ranks_lost > 0) {
        master_finish_in_background(self, wait_for_departures);
    }
}
