/* In the channel from the master, an empty message stands for the next one of the broadcast tree.
 * That keeps all messages in order, whichever way they come. */
#include "comm/mailbox.h"

#include <stdlib.h>

#include "base/array.h"
#include "comm/broadcast_tree.h"
#include "comm/channels.h"
#include "comm/internal.h"

enum {
    LONGEST_DIRECT_BROADCAST = 128 /* costs about as much as the tree's acknowledgement */
};

struct mailbox {
    comm *ranks;
    channel_set *links;
    broadcast_tree *tree; /* NULL for rank 0's worker, and where the tree would have one level */
    bool tree_is_active;
    bool waits_for_tree;
};

static mailbox *mailbox_new(comm *ranks, bool is_master, failure *why)
{
    mailbox *box = array_new(1, sizeof *box, why);
    if (box == NULL) {
        return NULL;
    }
    box->ranks = ranks;
    box->links = is_master ? channels_new(ranks, NULL, ranks->size, TAG_DOWN, TAG_UP, why)
                           : channels_new(ranks, NULL, 1, TAG_UP, TAG_DOWN, why);
    bool has_tree = ranks->size > 1 + TREE_FAN_OUT && (is_master || ranks->rank > 0);
    if (box->links == NULL || (has_tree && (box->tree = broadcast_tree_new(ranks, why)) == NULL)) {
        mailbox_free(box);
        return NULL;
    }
    return box;
}

mailbox *mailbox_for_worker(comm *ranks, failure *why)
{
    return mailbox_new(ranks, false, why);
}

mailbox *mailbox_for_master(comm *ranks, mailbox *local, failure *why)
{
    mailbox *box = mailbox_new(ranks, true, why);
    if (box != NULL) {
        channels_loop_back(box->links, local->links);
    }
    return box;
}

void mailbox_free(mailbox *box)
{
    if (box != NULL) {
        broadcast_tree_free(box->tree);
        channels_free(box->links);
        free(box);
    }
}

bool mailbox_send(mailbox *box, uint32_t peer, mr_bytes message, failure *why)
{
    return channels_send(box->links, peer, message, why);
}

bool mailbox_broadcast(mailbox *box, mr_bytes message, failure *why)
{
    bool by_tree = box->tree != NULL && message.size > LONGEST_DIRECT_BROADCAST;
    payload *direct = payload_new(mr_string(""), by_tree ? mr_string("") : message, why);
    if (direct == NULL || (by_tree && !broadcast_tree_send(box->tree, message, why))) {
        payload_release(direct);
        return false;
    }
    bool ok = true;
    for (uint32_t rank = 0; rank < box->ranks->size; rank++) {
        if (rank == 0 && by_tree) {
            ok = channels_send(box->links, rank, message, why);
        } else if (!comm_rank_is_lost(box->ranks, rank)) {
            ok = channels_send_payload(box->links, rank, direct, why) && ok;
        }
    }
    payload_release(direct);
    return ok;
}

bool mailbox_poll(mailbox *box)
{
    box->tree_is_active = box->tree != NULL && broadcast_tree_poll(box->tree);
    return channels_poll(box->links) || box->tree_is_active;
}

bool mailbox_is_streaming(const mailbox *box)
{
    return box->tree_is_active || channels_is_streaming(box->links);
}

/* A worker that misses a broadcast can read nothing after it, so it takes the master for lost. */
bool mailbox_heard_from(mailbox *box, uint32_t peer)
{
    return channels_heard_from(box->links, peer) &&
           !(box->waits_for_tree && broadcast_tree_is_broken(box->tree));
}

bool mailbox_receive(mailbox *box, uint32_t *peer, mr_bytes *message)
{
    if (!box->waits_for_tree) {
        if (!channels_receive(box->links, peer, message)) {
            return false;
        }
        if (message->size > 0) {
            return true;
        }
    }
    *peer = 0;
    box->waits_for_tree = !broadcast_tree_receive(box->tree, message);
    return !box->waits_for_tree;
}

bool mailbox_is_broken(const mailbox *box, uint32_t peer)
{
    return channels_is_broken(box->links, peer);
}

bool mailbox_is_flushed(const mailbox *box, uint32_t peer)
{
    return channels_is_flushed(box->links, peer);
}
