#include "apps/kv/multi.h"

void multi_end(kv_multi *multi)
{
    buffer_free(&multi->requests);
    *multi = (kv_multi){0};
}

void multi_begin(const kv_call *call)
{
    if (call->caller->multi.state != MULTI_NONE) {
        resp_put_error(call->reply, "ERR MULTI calls can not be nested");
        return;
    }
    call->caller->multi.state = MULTI_QUEUEING;
    resp_put_status(call->reply, "OK");
}

void multi_discard(const kv_call *call)
{
    if (call->caller->multi.state == MULTI_NONE) {
        resp_put_error(call->reply, "ERR DISCARD without MULTI");
        return;
    }
    multi_end(&call->caller->multi);
    resp_put_status(call->reply, "OK");
}

bool multi_queue(const kv_command *command, const kv_call *call)
{
    kv_multi *multi = &call->caller->multi;
    if (command->kind != COMMAND_READ && command->kind != COMMAND_WRITE) {
        resp_put_error(call->reply, "ERR '%s' is not allowed in a transaction", command->name);
        return false;
    }
    if (multi->state == MULTI_QUEUEING) {
        if (multi->requests.size + call->request->size > call->caller->largest_request) {
            resp_put_error(call->reply, "ERR the transaction is larger than --max-request");
            return false;
        }
        buffer_append(&multi->requests, call->request->start, call->request->size);
        multi->count++;
        multi->writes |= command->kind == COMMAND_WRITE;
    }
    if (multi->requests.failed) {
        resp_put_error(call->reply, "ERR out of memory");
        return false;
    }
    resp_put_status(call->reply, "QUEUED");
    return true;
}
