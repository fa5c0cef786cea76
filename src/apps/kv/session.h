/* One client's requests and replies, apart from its socket: bytes in, bytes and batches out.
 *
 * Reads are answered at once. A run of writes becomes a batch, and nothing after it is looked at
 * until it is committed, so replies keep their order and see the client's earlier writes. */
#ifndef APPS_KV_SESSION_H
#define APPS_KV_SESSION_H

#include "apps/kv/commands.h"
#include "apps/kv/committer.h"

enum {
    SESSION_UNAUTHENTICATED_LIMIT = 1024
};

typedef enum session_need {
    NEED_INPUT,
    NEED_COMMIT, /* of `batch`; leave `input` alone until session_committed */
    NEED_ROOM,   /* the client must take some of its replies */
    NEED_END     /* send what is left, and hang up */
} session_need;

/* Starts zeroed, but for `caller`. */
typedef struct kv_session {
    kv_caller caller;
    buffer input;
    size_t consumed; /* of the input */
    buffer output;
    size_t sent; /* of the output */
    uint64_t requests_taken;
    resp_request request;
    kv_batch batch;
} kv_session;

/* Takes as many requests as it can. */
session_need session_advance(kv_session *session, kv_store *store);
void session_committed(kv_session *session);

/* Drops what is consumed and sent. Not while a batch is out. */
void session_compact(kv_session *session);

static inline size_t session_unsent(const kv_session *session)
{
    return session->output.size - session->sent;
}

size_t session_memory(const kv_session *session);
void session_free(kv_session *session);

#endif
