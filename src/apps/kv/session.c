#include "apps/kv/session.h"

#include "apps/kv/multi.h"

enum {
    LARGEST_IDLE_BUFFER = 64 * 1024,
    MOST_IDLE_WORDS = 1024
};

static bool has_room(const kv_dialogue *dialogue)
{
    size_t most = dialogue->caller.admitted ? dialogue->caller.largest_reply
                                            : DIALOGUE_LARGEST_STRANGERS_REQUEST;
    return dialogue_unsent(dialogue) < most;
}

static resp_outcome parse_next(kv_dialogue *dialogue)
{
    mr_bytes all = buffer_bytes(&dialogue->input);
    return resp_parse(&dialogue->request,
                      mr_bytes_of(all.data + dialogue->consumed, all.size - dialogue->consumed),
                      dialogue->caller.admitted ? dialogue->caller.largest_request
                                                : DIALOGUE_LARGEST_STRANGERS_REQUEST);
}

static void add_to_batch(kv_batch *batch, const resp_request *request)
{
    if (batch->count++ == 0) {
        batch->requests = mr_bytes_of(request->start, 0);
    }
    batch->requests.size += request->size;
}

static dialogue_need take_requests(kv_dialogue *dialogue, kv_txn *snapshot)
{
    resp_request *request = &dialogue->request;
    kv_call call = {request, snapshot, &dialogue->caller, &dialogue->output};
    while (has_room(dialogue)) {
        resp_outcome outcome = parse_next(dialogue);
        const kv_command *command = outcome == RESP_WHOLE ? command_find(request) : NULL;
        if (command_needs_commit(command, request, &dialogue->caller)) {
            add_to_batch(&dialogue->batch, request);
        } else if (dialogue->batch.count > 0) {
            resp_request_reset(request);
            return NEED_COMMIT;
        } else if (outcome == RESP_WHOLE) {
            command_answer(command, &call);
        } else if (outcome == RESP_PARTIAL) {
            return NEED_INPUT;
        } else {
            resp_put_error(&dialogue->output, "ERR Protocol error: %s%s", request->refusal,
                           dialogue->caller.admitted ? "" : " (before AUTH)");
            return NEED_END;
        }
        dialogue->consumed += request->size;
        dialogue->requests_taken++;
        resp_request_reset(request);
        if (dialogue->caller.multi.state == MULTI_COMMITTING) {
            dialogue->batch.count = 1;
            return NEED_COMMIT;
        }
    }
    return NEED_ROOM;
}

dialogue_need dialogue_advance(kv_dialogue *dialogue, kv_store *store)
{
    dialogue->batch.caller = &dialogue->caller;
    dialogue_need need = take_requests(dialogue, store_begin_read(store));
    store_end_read(store);
    return need;
}

void dialogue_committed(kv_dialogue *dialogue)
{
    kv_batch *batch = &dialogue->batch;
    buffer_append(&dialogue->output, batch->replies.data, batch->replies.size);
    dialogue->output.failed |= batch->replies.failed;
    batch->count = 0;
    multi_end(&dialogue->caller.multi);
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

void dialogue_compact(kv_dialogue *dialogue)
{
    drop_used(&dialogue->input, &dialogue->consumed);
    drop_used(&dialogue->output, &dialogue->sent);
    if (dialogue->request.size == 0 && dialogue->request.capacity > MOST_IDLE_WORDS) {
        resp_request_free(&dialogue->request);
    }
}

size_t dialogue_memory(const kv_dialogue *dialogue)
{
    return dialogue->input.capacity + dialogue->output.capacity +
           dialogue->caller.multi.requests.capacity + dialogue->request.capacity * sizeof(mr_span);
}

void dialogue_free(kv_dialogue *dialogue)
{
    buffer_free(&dialogue->input);
    buffer_free(&dialogue->output);
    buffer_free(&dialogue->batch.replies);
    multi_end(&dialogue->caller.multi);
    resp_request_free(&dialogue->request);
    dialogue->consumed = 0;
    dialogue->sent = 0;
}
