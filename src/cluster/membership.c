#include "cluster/membership.h"

#include <inttypes.h>

#include "supervisor/front_link.h"
#include "supervisor/runtime.h"

void membership_send(membership *self, uint32_t rank, buffer wire)
{
    if (!self->peers[rank].is_lost && buffer_check(&wire, self->why)) {
        mailbox_send(self->mail, rank, buffer_bytes(&wire), self->why);
    }
    buffer_free(&wire);
}

void membership_broadcast(membership *self, buffer wire)
{
    if (buffer_check(&wire, self->why)) {
        mailbox_broadcast(self->mail, buffer_bytes(&wire), self->why);
    }
    buffer_free(&wire);
}

bool membership_receive(membership *self, uint32_t *rank, cluster_message *received)
{
    for (mr_bytes wire; mailbox_receive(self->mail, rank, &wire);) {
        peer *sender = &self->peers[*rank];
        /* A lost rank is ignored, even if it wakes again. */
        if (!sender->is_lost && cluster_decode(wire, received, self->why) &&
            received->kind != CLUSTER_HEARTBEAT) {
            sender->is_ready |= received->kind == CLUSTER_READY;
            sender->said_goodbye |= received->kind == CLUSTER_GOODBYE;
            return true;
        }
    }
    return false;
}

void membership_lose(membership *self, uint32_t rank, const char *cause)
{
    if (!self->peers[rank].is_lost) {
        membership_broadcast(
            self, cluster_encode((cluster_message){.kind = CLUSTER_RANK_LOST, .number = rank}));
        self->peers[rank].is_lost = self->damaged = true;
        if (self->needs_all_ranks && !failure_is_set(self->why)) {
            self->has_fatal_loss = true;
            fail(self->why, "lost rank %" PRIu32 ": it %s%s", rank, cause,
                 front_link_exists() ? "" : FATAL_LOSS_ADVICE);
        }
        self->on_lost(self->context, rank, cause);
    }
}

bool membership_all_ready(const membership *self)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (!self->peers[rank].is_lost && !self->peers[rank].is_ready) {
            return false;
        }
    }
    return true;
}

bool membership_all_said_goodbye(const membership *self)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (!self->peers[rank].is_lost && !self->peers[rank].said_goodbye) {
            return false;
        }
    }
    return true;
}

bool membership_all_flushed(const membership *self)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (!self->peers[rank].is_lost && !mailbox_is_flushed(self->mail, rank)) {
            return false;
        }
    }
    return true;
}
