/* The commands that clients send, and what each does. */
#ifndef APPS_KV_COMMANDS_H
#define APPS_KV_COMMANDS_H

#include "apps/kv/call.h"

/* The command that a request names, or NULL. */
const kv_command *command_find(const resp_request *request);

/* Whether the request must run in a write transaction. `command` may be NULL, here and below. */
bool command_needs_commit(const kv_command *command, const resp_request *request,
                          const kv_caller *caller);

/* Answers any other request, with an error if it deserves one. */
void command_answer(const kv_command *command, const kv_call *call);

/* Runs valid requests in turn. False as soon as their replies take more than `limit` bytes. */
bool command_run_all(mr_bytes requests, kv_txn *txn, kv_caller *caller, buffer *reply,
                     size_t limit);

/* Runs the caller's transaction, and appends EXEC's reply. False, with an error for the reply, if
 * that would be too large: `txn` must then not be committed. */
bool command_run_multi(kv_txn *txn, kv_caller *caller, buffer *reply);

#endif
