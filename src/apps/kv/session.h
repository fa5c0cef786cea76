/* One client's requests and replies, apart from its socket: bytes in, bytes and batches out.
 *
 * Reads are answered at once. A run of writes becomes a batch, and nothing after it is looked at
 * until it is committed, so replies keep their order and see the client's earlier writes. */
#ifndef APPS_KV_SESSION_H
#define APPS_KV_SESSION_H

#include "apps/kv/commands.h"
#include "apps/kv/committer.h"

enum {
    DIALOGUE_LARGEST_STRANGERS_REQUEST = 1024
};

typedef enum dialogue_need {
    NEED_INPUT,
    NEED_COMMIT, /* of `batch`; leave `input` alone until dialogue_committed */
    NEED_ROOM,   /* the client must take some of its replies */
    NEED_END     /* send what is left, and hang up */
} dialogue_need;

/* Starts zeroed, but for `caller`. */
typedef struct kv_dialogue {
    kv_caller caller;
    buffer input;
    size_t consumed; /* of the input */
    buffer output;
    size_t sent; /* of the output */
    uint64_t requests_taken;
    resp_request request;
    kv_batch batch;
} kv_dialogue;

/* Takes as many requests as it can. */
dialogue_need dialogue_advance(kv_dialogue *dialogue, kv_store *store);
void dialogue_committed(kv_dialogue *dialogue);

/* Drops what is consumed and sent. Not while a batch is out. */
void dialogue_compact(kv_dialogue *dialogue);

static inline size_t dialogue_unsent(const kv_dialogue *dialogue)
{
    return dialogue->output.size - dialogue->sent;
}

size_t dialogue_memory(const kv_dialogue *dialogue);
void dialogue_free(kv_dialogue *dialogue);

#endif
