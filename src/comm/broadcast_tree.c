#include "comm/broadcast_tree.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "comm/channels.h"
#include "comm/internal.h"

#define CHECK_SECONDS 0.05
/* How long a parent may take to pass a message on, and the slowest network that we allow for. */
#define RELAY_SECONDS 2.0
#define RELAY_BYTES_PER_SECOND 10e6

typedef struct delivery {
    double acknowledged_at; /* or 0 */
    bool is_settled;        /* acknowledged, or sent by rank 0 itself */
} delivery;

typedef struct held_message {
    struct held_message *next;
    uint64_t number;
    payload *body; /* the number, and then the message */
    uint32_t unsettled;
    delivery deliveries[]; /* on rank 0, one for each rank */
} held_message;

struct broadcast_tree {
    comm *ranks;
    /* Rank 0's peers are all ranks. Another's are rank 0, its children, and then its parent. */
    channel_set *links;
    uint32_t children;
    held_message *held;
    uint64_t next_number; /* to send, or to give */
    double last_check;
    failure why;
};

static uint32_t parent_of(uint32_t rank)
{
    return (rank - 1) / TREE_FAN_OUT;
}

static uint64_t child_of(uint32_t rank, uint32_t index)
{
    return (uint64_t)rank * TREE_FAN_OUT + 1 + index;
}

broadcast_tree *broadcast_tree_new(comm *ranks, failure *why)
{
    broadcast_tree *tree = array_new(1, sizeof *tree, why);
    if (tree == NULL) {
        return NULL;
    }
    tree->ranks = ranks;
    uint32_t peers[TREE_FAN_OUT + 2] = {0};
    uint32_t count = 1;
    while (tree->children < TREE_FAN_OUT && child_of(ranks->rank, tree->children) < ranks->size) {
        peers[count++] = (uint32_t)child_of(ranks->rank, tree->children++);
    }
    if (ranks->rank > TREE_FAN_OUT) {
        peers[count++] = parent_of(ranks->rank);
    }
    tree->links = ranks->rank == 0 ? channels_new(ranks, NULL, ranks->size, TAG_TREE, TAG_TREE, why)
                                   : channels_new(ranks, peers, count, TAG_TREE, TAG_TREE, why);
    if (tree->links == NULL) {
        free(tree);
        return NULL;
    }
    return tree;
}

static void drop(held_message **link)
{
    held_message *message = *link;
    *link = message->next;
    payload_release(message->body);
    free(message);
}

void broadcast_tree_free(broadcast_tree *tree)
{
    if (tree != NULL) {
        while (tree->held != NULL) {
            drop(&tree->held);
        }
        channels_free(tree->links);
        free(tree);
    }
}

static held_message *find(const broadcast_tree *tree, uint64_t number)
{
    held_message *message = tree->held;
    while (message != NULL && message->number != number) {
        message = message->next;
    }
    return message;
}

static held_message *hold(broadcast_tree *tree, uint64_t number, mr_bytes text, failure *why)
{
    size_t deliveries = tree->ranks->rank == 0 ? tree->ranks->size : 0;
    held_message *message = array_new(1, sizeof *message + deliveries * sizeof(delivery), why);
    payload *body = payload_new(mr_bytes_of(&number, sizeof number), text, why);
    if (message == NULL || body == NULL) {
        free(message);
        payload_release(body);
        return NULL;
    }
    *message = (held_message){.next = tree->held, .number = number, .body = body};
    return tree->held = message;
}

static void settle(held_message *message, uint32_t rank)
{
    message->unsettled -= !message->deliveries[rank].is_settled;
    message->deliveries[rank].is_settled = true;
}

static bool needs_own_copy(const broadcast_tree *tree, const held_message *message, uint32_t rank,
                           double now)
{
    uint32_t parent = parent_of(rank);
    double since = message->deliveries[parent].acknowledged_at;
    double patience =
        RELAY_SECONDS + (double)payload_bytes(message->body).size / RELAY_BYTES_PER_SECOND;
    /* A lost rank that wakes must get past this message, to read that it was given up. */
    return parent == 0 || tree->ranks->lost[parent] || tree->ranks->lost[rank] ||
           (since > 0 && now - since > patience);
}

static bool send_own_copies(broadcast_tree *tree, held_message *message, failure *why)
{
    double now = clock_now();
    bool ok = true;
    for (uint32_t rank = 1; ok && rank < tree->ranks->size; rank++) {
        if (!message->deliveries[rank].is_settled && needs_own_copy(tree, message, rank, now)) {
            settle(message, rank);
            ok = channels_send_payload(tree->links, rank, message->body, why);
        }
    }
    return ok;
}

bool broadcast_tree_send(broadcast_tree *tree, mr_bytes message, failure *why)
{
    held_message *held = hold(tree, tree->next_number++, message, why);
    if (held == NULL) {
        return false;
    }
    held->unsettled = tree->ranks->size - 1;
    for (uint32_t rank = 1; rank < tree->ranks->size; rank++) {
        if (tree->ranks->lost[rank]) {
            settle(held, rank);
        }
    }
    return send_own_copies(tree, held, why);
}

static void on_acknowledgement(broadcast_tree *tree, uint32_t rank, uint64_t number)
{
    held_message *message = find(tree, number);
    if (message != NULL) {
        message->deliveries[rank].acknowledged_at = clock_now();
        settle(message, rank);
    }
}

static void on_message(broadcast_tree *tree, uint64_t number, mr_bytes text)
{
    if (number < tree->next_number || find(tree, number) != NULL) {
        return; /* it came from both its parent and rank 0 */
    }
    held_message *message = hold(tree, number, text, &tree->why);
    for (uint32_t i = 0; message != NULL && i < tree->children; i++) {
        if (!tree->ranks->lost[child_of(tree->ranks->rank, i)]) {
            channels_send_payload(tree->links, 1 + i, message->body, &tree->why);
        }
    }
    channels_send(tree->links, 0, mr_bytes_of(&number, sizeof number), &tree->why);
}

bool broadcast_tree_poll(broadcast_tree *tree)
{
    bool is_root = tree->ranks->rank == 0;
    bool moved = channels_poll(tree->links);
    uint32_t peer = 0;
    for (mr_bytes wire; channels_receive(tree->links, &peer, &wire);) {
        uint64_t number = 0;
        memcpy(&number, wire.data, sizeof number);
        if (is_root) {
            on_acknowledgement(tree, peer, number);
        } else {
            on_message(tree, number,
                       mr_bytes_of(wire.data + sizeof number, wire.size - sizeof number));
        }
    }
    bool checks = is_root && tree->held != NULL && clock_now() - tree->last_check > CHECK_SECONDS;
    if (checks) {
        tree->last_check = clock_now();
    }
    for (held_message **link = &tree->held; *link != NULL;) {
        if (checks) {
            send_own_copies(tree, *link, &tree->why);
        }
        if (is_root ? (*link)->unsettled == 0 : (*link)->number < tree->next_number) {
            drop(link);
        } else {
            link = &(*link)->next;
        }
    }
    return moved;
}

bool broadcast_tree_receive(broadcast_tree *tree, mr_bytes *message)
{
    const held_message *held = find(tree, tree->next_number);
    if (held != NULL) {
        mr_bytes all = payload_bytes(held->body);
        *message = mr_bytes_of(all.data + sizeof held->number, all.size - sizeof held->number);
        tree->next_number++;
    }
    return held != NULL;
}

bool broadcast_tree_is_broken(const broadcast_tree *tree)
{
    return failure_is_set(&tree->why) || channels_is_broken(tree->links, 0);
}
