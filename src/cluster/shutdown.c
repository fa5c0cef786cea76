#include "cluster/shutdown.h"

#include "base/clock.h"

/* How long to wait for a lost rank's supervisor to detach from the launcher. */
#define DEPARTURE_SECONDS 3.0
#define DEPARTURE_POLL_SECONDS 0.01
/* A last message to a rank that died after its goodbye may never leave. */
#define RELEASE_SECONDS 3.0

static void finish(coordinator *self, const counters *totals)
{
    const failure *why = self->members.why;
    buffer wire = cluster_encode(
        (cluster_message){.kind = CLUSTER_FINISH, .number = why->status, .text = why->message});
    counters_encode(totals, &wire);
    membership_broadcast(&self->members, wire);
    while (!membership_all_said_goodbye(&self->members)) {
        coordinator_poll(self);
    }
}

static void stop_polling_files(coordinator *self)
{
    self->detector.polls_files = false;
    while (!failure_detector_collect(&self->detector)) {
        coordinator_poll(self);
    }
}

static bool wait_for_lost_ranks(void *context, failure *why)
{
    (void)why;
    const coordinator *self = context;
    rank_status *supervisor = self->local->supervisor;
    bool can_depart = supervisor->is_supervised && supervisor->survives_loss;
    double deadline = clock_now() + (can_depart ? DEPARTURE_SECONDS : 0);
    for (uint32_t rank = 1; rank < self->members.size; rank++) {
        while (self->members.peers[rank].is_lost &&
               !failure_detector_has_departed(&self->detector, rank)) {
            if (clock_now() >= deadline) {
                supervisor->must_abort = true;
                return false;
            }
            clock_sleep(DEPARTURE_POLL_SECONDS);
        }
    }
    return true;
}

static void release(coordinator *self)
{
    membership *members = &self->members;
    membership_broadcast(members, cluster_encode((cluster_message){.kind = CLUSTER_RELEASE,
                                                                   .number = members->damaged}));
    double deadline = self->local->now + RELEASE_SECONDS;
    while (self->local->phase != MEMBER_ENDED ||
           (!membership_all_flushed(members) && self->local->now < deadline)) {
        mailbox_poll(members->mail);
        self->hooks.poll_member(self->hooks.context, false);
    }
}

void shutdown_cluster(coordinator *self, bool succeeded, const counters *totals,
                      blocking_step *clean_up)
{
    failure ignored = {0}; /* the outcome is settled */
    self->members.needs_all_ranks = false;
    self->local->ending->coordinator_lost |= self->members.has_fatal_loss;
    finish(self, totals);
    stop_polling_files(self);
    if (succeeded && self->members.damaged) {
        coordinator_run_always(self, wait_for_lost_ranks, self, &ignored);
    }
    coordinator_flush_stderr(self);
    coordinator_run_always(self, clean_up, self->hooks.context, &ignored);
    release(self);
}
