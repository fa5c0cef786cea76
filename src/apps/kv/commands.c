#include "apps/kv/commands.h"

#include "apps/kv/dedup_table.h"
#include "apps/kv/handshake.h"
#include "apps/kv/keys.h"
#include "apps/kv/multi.h"
#include "apps/kv/scan.h"
#include "base/array.h"

static void run_get(const kv_call *call)
{
    resp_put_value(call->reply, keys_get(call->txn, argument(call, 0)), call->caller->protocol);
}

static void run_mget(const kv_call *call)
{
    size_t start = call->reply->size;
    resp_put_array(call->reply, argument_count(call));
    for (size_t i = 0; i < argument_count(call); i++) {
        mr_bytes value = keys_get(call->txn, argument(call, i));
        if (call->reply->size - start + value.size > call->caller->largest_reply) {
            call->reply->size = start;
            resp_put_error(call->reply, "ERR the reply is too large: ask for fewer keys");
            return;
        }
        resp_put_value(call->reply, value, call->caller->protocol);
    }
}

static void run_exists(const kv_call *call)
{
    uint64_t count = 0;
    for (size_t i = 0; i < argument_count(call); i++) {
        count += keys_get(call->txn, argument(call, i)).data != NULL;
    }
    resp_put_integer(call->reply, count);
}

static void run_dbsize(const kv_call *call)
{
    resp_put_integer(call->reply, keys_count(call->txn));
}

static void run_ping(const kv_call *call)
{
    if (argument_count(call) == 0) {
        resp_put_status(call->reply, "PONG");
    } else {
        resp_put_bulk(call->reply, argument(call, 0));
    }
}

static void run_set(const kv_call *call)
{
    keys_set(call->txn, argument(call, 0), argument(call, 1));
    resp_put_status(call->reply, "OK");
}

static void run_del(const kv_call *call)
{
    uint64_t count = 0;
    for (size_t i = 0; i < argument_count(call); i++) {
        count += keys_delete(call->txn, argument(call, i));
    }
    resp_put_integer(call->reply, count);
}

static void run_id(const kv_call *call)
{
    client_id id = dedup_table_issue_id(call->txn);
    resp_put_bulk(call->reply, mr_string(id.text));
}

static void run_put(const kv_call *call)
{
    uint64_t sequence = 0;
    if (!resp_parse_number(argument(call, 1), &sequence) || sequence == 0) {
        resp_put_error(call->reply, "ERR a sequence number is a whole number from 1");
        return;
    }
    switch (dedup_table_admit(call->txn, argument(call, 0), sequence)) {
    case DEDUP_TABLE_NEW:
        keys_set(call->txn, argument(call, 2), argument(call, 3));
        /* fall through */
    case DEDUP_TABLE_REPEATED:
        resp_put_status(call->reply, "OK");
        break;
    case DEDUP_TABLE_STALE:
        resp_put_error(call->reply, "STALE this client has made a later Put");
        break;
    case DEDUP_TABLE_UNKNOWN_ID:
        resp_put_error(call->reply, "NOID this client id is unknown or forgotten");
        break;
    }
}

/* If the transaction writes, this gives no reply and leaves it MULTI_COMMITTING. */
static void run_exec(const kv_call *call)
{
    kv_multi *multi = &call->caller->multi;
    if (multi->state == MULTI_NONE) {
        resp_put_error(call->reply, "ERR EXEC without MULTI");
    } else if (multi->state == MULTI_ABORTED) {
        resp_put_error(call->reply, "EXECABORT Transaction discarded because of previous errors.");
    } else if (multi->writes && call->txn->error == 0) {
        multi->state = MULTI_COMMITTING;
        return;
    } else {
        command_run_multi(call->txn, call->caller, call->reply);
    }
    multi_end(multi);
}

static const kv_command COMMANDS[] = {
    {"get", 1, 1, COMMAND_READ, run_get},
    {"set", 2, 2, COMMAND_WRITE, run_set},
    {"mget", 1, SIZE_MAX, COMMAND_READ, run_mget},
    {"del", 1, SIZE_MAX, COMMAND_WRITE, run_del},
    {"exists", 1, SIZE_MAX, COMMAND_READ, run_exists},
    {"dbsize", 0, 0, COMMAND_READ, run_dbsize},
    {"ping", 0, 1, COMMAND_READ, run_ping},
    {"echo", 1, 1, COMMAND_READ, run_ping},
    {"mr.id", 0, 0, COMMAND_WRITE, run_id},
    {"mr.put", 4, 4, COMMAND_WRITE, run_put},
    {"multi", 0, 0, COMMAND_MULTI, multi_begin},
    {"exec", 0, 0, COMMAND_MULTI, run_exec},
    {"discard", 0, 0, COMMAND_MULTI, multi_discard},
    {"scan", 1, SIZE_MAX, COMMAND_SCAN, scan_run},
    {"auth", 1, 2, COMMAND_LOGIN, handshake_auth},
    {"hello", 0, SIZE_MAX, COMMAND_LOGIN, handshake_hello},
    {"info", 0, SIZE_MAX, COMMAND_READ, handshake_info},
};

const kv_command *command_find(const resp_request *request)
{
    if (request->count == 0) {
        return NULL;
    }
    mr_bytes name = resp_word(request, 0);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (resp_is_keyword(name, COMMANDS[i].name)) {
            return &COMMANDS[i];
        }
    }
    return NULL;
}

static bool takes_arguments(const kv_command *command, const resp_request *request)
{
    size_t count = request->count - 1;
    return count >= command->least_arguments && count <= command->most_arguments;
}

bool command_needs_commit(const kv_command *command, const resp_request *request,
                          const kv_caller *caller)
{
    return command != NULL && command->kind == COMMAND_WRITE && caller->authenticated &&
           caller->multi.state == MULTI_NONE && takes_arguments(command, request);
}

static void run_read(const kv_command *command, const kv_call *call)
{
    size_t start = call->reply->size;
    command->run(call);
    if (call->txn->error != 0) {
        call->reply->size = start;
        resp_put_error(call->reply, "ERR cannot read the store: %s",
                       mdb_strerror(call->txn->error));
    }
}

/* Replies only if it fails. */
static bool check_request(const kv_command *command, const kv_call *call)
{
    if (command == NULL) {
        mr_bytes name = resp_word(call->request, 0);
        resp_put_error(call->reply, "ERR unknown command '%.*s'", (int)min_u64(name.size, 64),
                       name.data);
    } else if (!call->caller->authenticated && command->kind != COMMAND_LOGIN) {
        resp_put_error(call->reply, "NOAUTH Authentication required.");
    } else if (command->run == run_set && argument_count(call) > 2) {
        resp_put_error(call->reply, "ERR SET takes no options here");
    } else if (!takes_arguments(command, call->request)) {
        resp_put_error(call->reply, "ERR wrong number of arguments for '%s' command",
                       command->name);
    } else {
        return true;
    }
    return false;
}

void command_answer(const kv_command *command, const kv_call *call)
{
    if (call->request->count == 0) {
        return;
    }
    kv_multi *multi = &call->caller->multi;
    bool valid = check_request(command, call);
    if (valid && (multi->state == MULTI_NONE || command->kind == COMMAND_MULTI)) {
        run_read(command, call);
    } else if (multi->state != MULTI_NONE && !(valid && multi_queue(command, call))) {
        multi_end(multi);
        multi->state = MULTI_ABORTED;
    }
}

bool command_run_all(mr_bytes requests, kv_txn *txn, kv_caller *caller, buffer *reply, size_t limit)
{
    size_t start = reply->size;
    resp_request request = {0};
    while (requests.size > 0 && txn->error == 0 && reply->size - start <= limit) {
        if (resp_parse(&request, requests, UINT32_MAX) != RESP_WHOLE) {
            txn->error = ENOMEM; /* nothing else can fail a second parse */
            break;
        }
        command_find(&request)->run(&(kv_call){&request, txn, caller, reply});
        requests = mr_bytes_of(requests.data + request.size, requests.size - request.size);
        resp_request_reset(&request);
    }
    resp_request_free(&request);
    return reply->size - start <= limit;
}

bool command_run_multi(kv_txn *txn, kv_caller *caller, buffer *reply)
{
    size_t start = reply->size;
    resp_put_array(reply, caller->multi.count);
    if (command_run_all(buffer_bytes(&caller->multi.requests), txn, caller, reply,
                        caller->largest_reply)) {
        return true;
    }
    reply->size = start;
    resp_put_error(reply, "EXECABORT Transaction discarded: its reply is larger than --max-output");
    return false;
}
