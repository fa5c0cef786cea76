/* A command, and what it is given when a client calls it. */
#ifndef APPS_KV_CALL_H
#define APPS_KV_CALL_H

#include "apps/kv/password.h"
#include "apps/kv/resp.h"
#include "apps/kv/txn.h"

typedef struct kv_cursors kv_cursors;

typedef enum multi_state {
    MULTI_NONE,
    MULTI_QUEUEING,
    MULTI_ABORTED, /* a request was refused, so EXEC will be */
    MULTI_COMMITTING
} multi_state;

/* A connection's transaction. Starts zeroed. */
typedef struct kv_multi {
    multi_state state;
    buffer requests; /* as they were sent, and known to be valid */
    size_t count;
    bool writes;
} kv_multi;

/* Who is asking. Commands that run on the committer's thread only read it. */
typedef struct kv_caller {
    const kv_password *password;
    kv_cursors *cursors;
    size_t largest_request;
    size_t largest_reply;
    bool authenticated; /* gave the password, or needs none */
    uint64_t protocol;  /* RESP 2 or 3 */
    kv_multi multi;
} kv_caller;

typedef struct kv_call {
    const resp_request *request;
    kv_txn *txn;
    kv_caller *caller;
    buffer *reply;
} kv_call;

static inline size_t argument_count(const kv_call *call)
{
    return call->request->count - 1;
}

static inline mr_bytes argument(const kv_call *call, size_t index)
{
    return resp_word(call->request, index + 1);
}

/* A transaction can hold only the first two kinds. */
typedef enum command_kind {
    COMMAND_READ,
    COMMAND_WRITE,
    COMMAND_SCAN,
    COMMAND_LOGIN,
    COMMAND_MULTI
} command_kind;

typedef struct kv_command {
    const char *name;
    size_t least_arguments;
    size_t most_arguments;
    command_kind kind;
    void (*run)(const kv_call *call); /* appends exactly one reply */
} kv_command;

#endif
