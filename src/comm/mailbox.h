/* Messages between the master and the workers, in order and of any size. No call here waits, so a
 * peer that is dead or frozen holds up nothing. */
#ifndef COMM_MAILBOX_H
#define COMM_MAILBOX_H

#include "comm/comm.h"

typedef struct mailbox mailbox;

/* Every rank has a worker's mailbox, whose one peer is 0. Rank 0 also has the master's, whose
 * peers are all ranks: it reaches its own worker's, `local`, without MPI. */
mailbox *mailbox_for_worker(comm *ranks, failure *why);
mailbox *mailbox_for_master(comm *ranks, mailbox *local, failure *why);
void mailbox_free(mailbox *box);

/* Copies the message, which is not empty. Fails only when out of memory. */
bool mailbox_send(mailbox *box, uint32_t peer, mr_bytes message, failure *why);

/* From the master to every rank that is not lost, in order with its other messages. All but the
 * shortest travel down a tree, so the master sends only a few copies. */
bool mailbox_broadcast(mailbox *box, mr_bytes message, failure *why);

/* Moves bytes in both directions. Returns whether any moved. */
bool mailbox_poll(mailbox *box);

/* Whether the last poll moved part of something long, so that the next should follow soon. */
bool mailbox_is_streaming(const mailbox *box);

/* Whether any bytes have come from this peer since the last call. Part of a message counts. */
bool mailbox_heard_from(mailbox *box, uint32_t peer);

/* The message lasts until this mailbox is next polled or received from. */
bool mailbox_receive(mailbox *box, uint32_t *peer, mr_bytes *message);

/* Whether MPI has reported an error on the way to or from this peer. */
bool mailbox_is_broken(const mailbox *box, uint32_t peer);

/* Whether all that was sent to this peer has left, or never will. */
bool mailbox_is_flushed(const mailbox *box, uint32_t peer);

#endif
