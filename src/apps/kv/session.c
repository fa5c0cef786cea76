#include "apps/kv/session.h"

#include "apps/kv/multi.h"

enum {
    LARGEST_IDLE_BUFFER = 64 * 1024,
    MOST_IDLE_WORDS = 1024
};

static bool has_room(const kv_session *session)
{
    size_t most = session->caller.authenticated ? session->caller.largest_reply
                                                : SESSION_UNAUTHENTICATED_LIMIT;
    return session_unsent(session) < most;
}

static resp_outcome parse_next(kv_session *session)
{
    mr_bytes all = buffer_bytes(&session->input);
    return resp_parse(&session->request,
                      mr_bytes_of(all.data + session->consumed, all.size - session->consumed),
                      session->caller.authenticated ? session->caller.largest_request
                                                    : SESSION_UNAUTHENTICATED_LIMIT);
}

static void add_to_batch(kv_batch *batch, const resp_request *request)
{
    if (batch->count++ == 0) {
        batch->requests = mr_bytes_of(request->start, 0);
    }
    batch->requests.size += request->size;
}

static session_need take_requests(kv_session *session, kv_txn *snapshot)
{
    resp_request *request = &session->request;
    kv_call call = {request, snapshot, &session->caller, &session->output};
    while (has_room(session)) {
        resp_outcome outcome = parse_next(session);
        const kv_command *command = outcome == RESP_WHOLE ? command_find(request) : NULL;
        if (command_needs_commit(command, request, &session->caller)) {
            add_to_batch(&session->batch, request);
        } else if (session->batch.count > 0) {
            resp_request_reset(request);
            return NEED_COMMIT;
        } else if (outcome == RESP_WHOLE) {
            command_answer(command, &call);
        } else if (outcome == RESP_PARTIAL) {
            return NEED_INPUT;
        } else {
            resp_put_error(&session->output, "ERR Protocol error: %s%s", request->refusal,
                           session->caller.authenticated ? "" : " (before AUTH)");
            return NEED_END;
        }
        session->consumed += request->size;
        session->requests_taken++;
        resp_request_reset(request);
        if (session->caller.multi.state == MULTI_COMMITTING) {
            session->batch.count = 1;
            return NEED_COMMIT;
        }
    }
    return NEED_ROOM;
}

session_need session_advance(kv_session *session, kv_store *store)
{
    session->batch.caller = &session->caller;
    session_need need = take_requests(session, store_begin_read(store));
    store_end_read(store);
    return need;
}

void session_committed(kv_session *session)
{
    kv_batch *batch = &session->batch;
    buffer_append(&session->output, batch->replies.data, batch->replies.size);
    session->output.failed |= batch->replies.failed;
    batch->count = 0;
    multi_end(&session->caller.multi);
    if (batch->replies.capacity > LARGEST_IDLE_BUFFER) {
        buffer_free(&batch->replies);
    }
}

/* Waits until half is used, so that no byte is moved more than once on average. */
static void drop_used(buffer *bytes, size_t *used)
{
    if (*used == 0 || *used < bytes->size - *used) {
        return;
    }
    bytes->size -= *used;
    memmove(bytes->data, bytes->data + *used, bytes->size);
    *used = 0;
    if (bytes->size == 0 && bytes->capacity > LARGEST_IDLE_BUFFER && !bytes->failed) {
        buffer_free(bytes);
    }
}

void session_compact(kv_session *session)
{
    drop_used(&session->input, &session->consumed);
    drop_used(&session->output, &session->sent);
    if (session->request.size == 0 && session->request.capacity > MOST_IDLE_WORDS) {
        resp_request_free(&session->request);
    }
}

size_t session_memory(const kv_session *session)
{
    return session->input.capacity + session->output.capacity +
           session->caller.multi.requests.capacity + session->request.capacity * sizeof(mr_span);
}

void session_free(kv_session *session)
{
    buffer_free(&session->input);
    buffer_free(&session->output);
    buffer_free(&session->batch.replies);
    multi_end(&session->caller.multi);
    resp_request_free(&session->request);
    session->consumed = 0;
    session->sent = 0;
}
