/* Which ranks live, and what follows when one is lost. */
#include "master/state.h"

#include <inttypes.h>

#include "worker/roll.h"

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
    journal_lose_rank(&self->log, rank, cause, &ignored);
    if (self->pass_is_running) {
        dispatch_event(self, (event){.kind = EVENT_RANK_LOST, .rank = rank}, NULL);
    }
}

static void call_roll(master *self)
{
    roll_call call = {self->mail, self->size, self->chosen->worker_timeout, lose, self};
    if (self->leases_are_taken) {
        roll_read_notes(&call, self->lost_folder);
    }
    for (uint32_t rank = 1; rank < self->size; rank++) {
        const member *each = &self->members[rank];
        if (!each->said_bye) {
            roll_judge_silence(&call, rank, self->context->awake - each->last_heard);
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

void roster_see_off_the_lost(master *self)
{
    watch *guardian = self->context->guardian;
    double deadline = self->context->awake + (guardian->is_guarded ? DEPARTURE_SECONDS : 0);
    for (uint32_t rank = 1; self->committed && rank < self->size; rank++) {
        while (self->members[rank].lost && !roll_has_departed(self->lost_folder, rank)) {
            if (self->context->awake >= deadline) {
                guardian->has_strays = true;
                return;
            }
            master_pump(self);
        }
    }
}
