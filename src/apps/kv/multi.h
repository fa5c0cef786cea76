/* Queueing a transaction for EXEC. One that writes is a single commit; one that only reads is
 * answered from a single snapshot. */
#ifndef APPS_KV_MULTI_H
#define APPS_KV_MULTI_H

#include "apps/kv/call.h"

void multi_begin(const kv_call *call);
void multi_discard(const kv_call *call);

/* Keeps a valid request for EXEC. False, after an error reply, if it cannot. */
bool multi_queue(const kv_command *command, const kv_call *call);

void multi_end(kv_multi *multi);

#endif
