/* The commands that clients send, and what each does. */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "kv/password.h"
#include "kv/resp.h"
#include "kv/txn.h"

/* Who is asking. Commands that write do without it, since they run on another thread. */
typedef struct kv_caller {
    const kv_password *password;
    size_t largest_reply;
    bool admitted; /* gave the password, or needs none */
} kv_caller;

typedef struct kv_call {
    const resp_request *request;
    kv_txn *txn;
    kv_caller *caller;
    buffer *reply;
} kv_call;

typedef struct kv_command {
    const char *name;
    size_t least_arguments;
    size_t most_arguments;
    bool writes;
    void (*run)(const kv_call *call); /* appends exactly one reply */
} kv_command;

/* The command that a request names, or NULL. */
const kv_command *command_find(const resp_request *request);

/* Whether the request must run in a write transaction. `command` may be NULL, here and below. */
bool command_needs_commit(const kv_command *command, const resp_request *request,
                          const kv_caller *caller);

/* Answers any other request, with an error if it deserves one. */
void command_answer(const kv_command *command, const kv_call *call);

#endif
