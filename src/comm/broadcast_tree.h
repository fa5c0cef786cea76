/* Numbered messages from rank 0 to all other ranks, each of which passes them on to its children.
 *
 * Every rank acknowledges a message to rank 0, which keeps it until then. If a rank's parent is
 * lost, or has the message and does not pass it on, rank 0 sends it to that rank itself. */
#ifndef COMM_BROADCAST_TREE_H
#define COMM_BROADCAST_TREE_H

#include "comm/comm.h"

enum {
    TREE_FAN_OUT = 4 /* the children of rank r are 4r + 1 to 4r + 4 */
};

typedef struct broadcast_tree broadcast_tree;

broadcast_tree *broadcast_tree_new(comm *ranks, failure *why);
void broadcast_tree_free(broadcast_tree *tree);

/* On rank 0. Copies the message. */
bool broadcast_tree_send(broadcast_tree *tree, mr_bytes message, failure *why);

/* Returns whether any bytes moved. */
bool broadcast_tree_poll(broadcast_tree *tree);

/* On the other ranks: gives the next message if it has come. It lasts until the next poll. */
bool broadcast_tree_receive(broadcast_tree *tree, mr_bytes *message);

/* Whether this rank has lacked the memory for a message, and so can never give it. */
bool broadcast_tree_is_broken(const broadcast_tree *tree);

#endif
