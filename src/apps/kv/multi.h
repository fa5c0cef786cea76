/* Transactions: MULTI, EXEC and DISCARD. One that writes is a single commit; one that only reads is
 * answered from a single snapshot. */
#ifndef APPS_KV_MULTI_H
#define APPS_KV_MULTI_H

#include "apps/kv/commands.h"

void multi_begin(const kv_call *call);
void multi_discard(const kv_call *call);

/* If the transaction writes, this gives no reply and leaves it MULTI_COMMITTING. */
void multi_exec(const kv_call *call);

/* Keeps a valid request for EXEC. False, after an error reply, if it cannot. */
bool multi_queue(const kv_command *command, const kv_call *call);

/* Runs what is queued, and appends EXEC's reply. False, with an error for the reply, if that would
 * be too large: `txn` must then not be committed. */
bool multi_run(kv_txn *txn, kv_caller *caller, buffer *reply);

void multi_end(kv_multi *multi);

#endif
