#include "cluster/member.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "supervisor/runtime.h"

double member_heartbeat_interval(const member *self)
{
    return fmin(1, self->timeout / 8);
}

bool member_send(member *self, buffer wire)
{
    failure ignored;
    failure_clear(&ignored);
    bool ok = self->phase == MEMBER_ENDED ||
              (!wire.failed && mailbox_send(self->mail, 0, buffer_bytes(&wire), &ignored));
    self->last_sent = self->now;
    buffer_free(&wire);
    return ok;
}

/* Without memory the mailbox breaks, and each side takes the other for lost. */
static void tell(member *self, cluster_message sent)
{
    member_send(self, cluster_encode(sent));
}

void member_report_fatal(member *self, const failure *why)
{
    self->has_failed = true;
    tell(self,
         (cluster_message){.kind = CLUSTER_FATAL, .number = why->status, .text = why->message});
}

void member_forward_signal(member *self)
{
    int signal = atomic_load(&self->supervisor->signal);
    if (signal != 0) {
        atomic_store(&self->signals,
                     (atomic_load(&self->signals) / 256 + 1) * 256 + (unsigned)signal);
        signal = atomic_exchange(&self->supervisor->signal, 0);
        tell(self, (cluster_message){.kind = CLUSTER_SIGNAL, .number = (uint64_t)signal});
    }
}

void member_join(member *self, const char *staging_dir)
{
    rank_status *supervisor = self->supervisor;
    snprintf(supervisor->staging_dir, sizeof supervisor->staging_dir, "%s", staging_dir);
    supervisor->survives_loss = comm_size(self->ranks) > 1 && runtime_survives_loss();
    atomic_store(&supervisor->stage, RANK_JOINED);
}

void member_say_goodbye(member *self)
{
    tell(self, (cluster_message){.kind = CLUSTER_GOODBYE});
    self->phase = MEMBER_LEAVING;
}

bool member_poll(member *self)
{
    double clock = clock_now();
    if (self->last_clock > 0) {
        self->now += fmin(clock - self->last_clock, 2 * member_heartbeat_interval(self));
    }
    self->last_clock = clock;
    atomic_fetch_add(&self->supervisor->watchdog, comm_size(self->ranks) > 1);
    mailbox_poll(self->mail);
    if (mailbox_heard_from(self->mail, 0)) {
        self->last_received = self->now;
    }
    return mailbox_is_streaming(self->mail);
}

static void end_early(member *self, const char *reason)
{
    self->ending->damaged = true;
    if (self->phase == MEMBER_WORKING) {
        fail(&self->ending->why, "%s", reason);
    }
    self->phase = MEMBER_ENDED;
}

static void on_finish(member *self, const cluster_message *finish)
{
    if (finish->number != MR_OK) {
        failure_set(&self->ending->why, (mr_status)finish->number, 0, "%s", finish->text);
    }
    failure ignored = {0}; /* the outcome must be the same on every rank */
    counters_add_encoded(&self->ending->totals, finish->body, &ignored);
    self->phase = MEMBER_FINISHING;
}

static void on_message(member *self, const cluster_message *received)
{
    if (received->kind == CLUSTER_RANK_LOST && received->number == comm_rank(self->ranks)) {
        end_early(self, "this rank was given up as lost");
    } else if (received->kind == CLUSTER_RANK_LOST && received->number < comm_size(self->ranks)) {
        comm_lose_rank(self->ranks, (uint32_t)received->number);
    } else if (received->kind == CLUSTER_FINISH) {
        on_finish(self, received);
    } else if (received->kind == CLUSTER_RELEASE) {
        self->ending->damaged = received->number != 0;
        self->phase = MEMBER_ENDED;
    }
}

bool member_receive(member *self, cluster_message *received, failure *why)
{
    uint32_t sender = 0;
    mr_bytes wire;
    while (self->phase != MEMBER_ENDED && mailbox_receive(self->mail, &sender, &wire)) {
        if (cluster_decode(wire, received, why) && received->kind != CLUSTER_HEARTBEAT) {
            on_message(self, received);
            return true;
        }
    }
    return false;
}

bool member_heartbeat(member *self)
{
    if (comm_rank(self->ranks) == 0 || self->phase == MEMBER_ENDED) {
        return true;
    }
    if (self->phase != MEMBER_LEAVING &&
        self->now - self->last_sent > member_heartbeat_interval(self)) {
        tell(self, (cluster_message){.kind = CLUSTER_HEARTBEAT});
    }
    /* Longer than the coordinator waits, so that it is the one who decides whenever it can. */
    if (self->now - self->last_received <= 2 * self->timeout + 2) {
        return true;
    }
    self->ending->coordinator_lost = true;
    end_early(self, "rank 0 has fallen silent, and a job cannot go on without it");
    return false;
}
