/* Rank 0's table of the ranks, and its messages to those that are not lost. */
#ifndef CLUSTER_MEMBERSHIP_H
#define CLUSTER_MEMBERSHIP_H

#include "cluster/member.h"

typedef struct peer {
    double last_received;
    bool is_ready;
    bool said_goodbye;
    bool is_lost;
    bool is_dead; /* its supervisor has said so; one that is only lost may still run */
} peer;

typedef struct membership {
    mailbox *mail;
    peer *peers;
    uint32_t size;
    bool damaged;         /* a rank was lost or an exchange abandoned, so MPI cannot be finalised */
    bool needs_all_ranks; /* MPI would not survive a loss, and the ranks still have work to do */
    bool has_fatal_loss;
    failure *why;
    /* Once for each lost rank. The cause reads on from "it". */
    void (*on_lost)(void *context, uint32_t rank, const char *cause);
    void *context;
} membership;

/* Both free `wire`. */
void membership_send(membership *self, uint32_t rank, buffer wire);
void membership_broadcast(membership *self, buffer wire);

/* Gives the next message but a heartbeat, having noted a rank's readiness or goodbye. */
bool membership_receive(membership *self, uint32_t *rank, cluster_message *received);

/* Fails the job if it `needs_all_ranks`. */
void membership_lose(membership *self, uint32_t rank, const char *cause);

/* Of the ranks that are not lost. */
bool membership_all_ready(const membership *self);
bool membership_all_said_goodbye(const membership *self);
bool membership_all_flushed(const membership *self);

#endif
