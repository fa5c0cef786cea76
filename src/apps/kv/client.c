#include <millrace/kv.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "apps/kv/channel.h"
#include "apps/kv/resp.h"
#include "base/clock.h"
#include "base/random.h"

static const double FIRST_PAUSE = 0.005;
static const double LONGEST_PAUSE = 0.5;

struct mr_kv {
    char *host;
    int port;
    buffer login; /* the AUTH request, if there is a password */
    double timeout;
    double retry_after;
    kv_channel channel;
    buffer id; /* empty until the server has issued one */
    uint64_t sequence;
    uint64_t jitter;
    failure why;
};

/* One Get or Put, over all its attempts. */
typedef struct operation {
    buffer operands; /* the key and any value, copied since they may lie in the last reply */
    buffer request;
    kv_reply reply;
    bool in_doubt; /* a Put went out and got no reply */
} operation;

/* A failure that is a refusal ends the operation; any other is tried again. */
typedef bool attempt(mr_kv *client, operation *call);

mr_kv *mr_kv_new(const char *host, int port)
{
    mr_kv *client = malloc(sizeof *client);
    if (client == NULL) {
        return NULL;
    }
    *client = (mr_kv){.host = strdup(host),
                      .port = port,
                      .timeout = 10,
                      .retry_after = 1,
                      .channel.fd = -1,
                      .jitter = (uint64_t)(clock_now() * 1e9)};
    if (client->host == NULL) {
        free(client);
        return NULL;
    }
    return client;
}

void mr_kv_free(mr_kv *client)
{
    if (client != NULL) {
        channel_close(&client->channel);
        buffer_free(&client->channel.received);
        buffer_free(&client->login);
        buffer_free(&client->id);
        free(client->host);
        free(client);
    }
}

static void put_operand(buffer *out, mr_bytes bytes)
{
    resp_put_bulk(out, bytes.data != NULL ? bytes : mr_string(""));
}

static void start_request(buffer *out, const char *command, size_t argument_count)
{
    buffer_clear(out);
    resp_put_array(out, 1 + argument_count);
    resp_put_bulk(out, mr_string(command));
}

bool mr_kv_set_password(mr_kv *client, mr_bytes password)
{
    channel_close(&client->channel);
    start_request(&client->login, "AUTH", 1);
    put_operand(&client->login, password);
    return !client->login.failed;
}

void mr_kv_set_timeout(mr_kv *client, double seconds)
{
    client->timeout = seconds;
}

void mr_kv_set_retry_after(mr_kv *client, double seconds)
{
    client->retry_after = seconds > 0.001 ? seconds : 0.001;
}

const char *mr_kv_message(const mr_kv *client)
{
    return client->why.message;
}

static bool is_error(const kv_reply *reply, const char *start)
{
    return reply->kind == '-' && reply->text.size >= strlen(start) &&
           memcmp(reply->text.data, start, strlen(start)) == 0;
}

/* Sends a request, and fails unless the reply is of this kind. */
static bool send_request(mr_kv *client, const buffer *request, char kind, kv_reply *reply)
{
    *reply = (kv_reply){0};
    if (request->failed) {
        return refuse(&client->why, "out of memory");
    }
    if (!channel_exchange(&client->channel, buffer_bytes(request), reply, &client->why)) {
        *reply = (kv_reply){0};
        return false;
    }
    if (reply->kind == kind) {
        return true;
    }
    channel_close(&client->channel);
    if (reply->kind != '-') {
        return refuse(&client->why, "the reply does not fit the request");
    }
    bool is_transient = is_error(reply, "ERR max number of clients") ||
                        is_error(reply, "ERR the server's buffers") ||
                        is_error(reply, "ERR timed out");
    failure_set(&client->why, is_transient ? MR_FAILED : MR_REFUSED, 0, "%.*s",
                (int)reply->text.size, reply->text.data);
    return false;
}

static bool ensure_connected(mr_kv *client)
{
    if (channel_is_ready(&client->channel)) {
        return true;
    }
    kv_reply reply;
    bool has_password = client->login.size > 0 || client->login.failed;
    return channel_connect(&client->channel, client->host, client->port, &client->why) &&
           (!has_password || send_request(client, &client->login, '+', &reply));
}

static void add_operands(operation *call)
{
    buffer_append(&call->request, call->operands.data, call->operands.size);
    call->request.failed |= call->operands.failed;
}

static bool attempt_get(mr_kv *client, operation *call)
{
    start_request(&call->request, "GET", 1);
    add_operands(call);
    return send_request(client, &call->request, '$', &call->reply);
}

static bool ensure_id(mr_kv *client, operation *call)
{
    if (client->id.size > 0) {
        return true;
    }
    start_request(&call->request, "MR.ID", 0);
    if (!send_request(client, &call->request, '$', &call->reply)) {
        return false;
    }
    buffer_clear(&client->id);
    buffer_append(&client->id, call->reply.text.data, call->reply.text.size);
    return !client->id.failed || refuse(&client->why, "out of memory");
}

static bool attempt_put(mr_kv *client, operation *call)
{
    if (!ensure_id(client, call)) {
        return false;
    }
    char sequence[24];
    snprintf(sequence, sizeof sequence, "%" PRIu64, client->sequence);
    start_request(&call->request, "MR.PUT", 4);
    resp_put_bulk(&call->request, buffer_bytes(&client->id));
    resp_put_bulk(&call->request, mr_string(sequence));
    add_operands(call);
    if (send_request(client, &call->request, '+', &call->reply)) {
        return true;
    }
    call->in_doubt |= call->reply.kind != '-' && !call->request.failed;
    if (is_error(&call->reply, "NOID")) {
        buffer_clear(&client->id);
        /* Under a new id, a Put that did arrive would take effect a second time. */
        client->why.status = call->in_doubt ? MR_REFUSED : MR_FAILED;
    }
    return false;
}

/* Pauses for a random part of `*pause`, so that clients do not return all at once. False if the
 * deadline came first. */
static bool back_off(mr_kv *client, double *pause)
{
    double left = client->channel.deadline - clock_now();
    double seconds = *pause * (0.5 + (double)random_below(&client->jitter, 512) / 1024);
    if (left > 0) {
        clock_sleep(seconds < left ? seconds : left);
    }
    *pause = *pause * 2 < LONGEST_PAUSE ? *pause * 2 : LONGEST_PAUSE;
    return seconds < left;
}

static mr_kv_status perform(mr_kv *client, attempt *try_once, operation *call)
{
    client->channel.deadline = clock_now() + client->timeout;
    client->channel.idle_timeout = client->retry_after;
    double pause = FIRST_PAUSE;
    bool ok;
    do {
        failure_clear(&client->why);
        ok = ensure_connected(client) && try_once(client, call);
    } while (!ok && client->why.status != MR_REFUSED && back_off(client, &pause));
    buffer_free(&call->operands);
    buffer_free(&call->request);
    if (ok) {
        return MR_KV_OK;
    }
    if (client->why.status == MR_REFUSED && !call->in_doubt) {
        failure_add_context(&client->why, "%s, port %d", client->host, client->port);
        return MR_KV_ERROR;
    }
    failure_add_context(&client->why, "no answer from %s, port %d%s", client->host, client->port,
                        call->in_doubt ? " (the Put may have taken effect)" : "");
    return MR_KV_NO_ANSWER;
}

mr_kv_status mr_kv_get(mr_kv *client, mr_bytes key, mr_bytes *value)
{
    operation call = {0};
    put_operand(&call.operands, key);
    mr_kv_status status = perform(client, attempt_get, &call);
    *value = status == MR_KV_OK ? call.reply.text : mr_no_value();
    if (status == MR_KV_OK && value->data == NULL) {
        failure_set(&client->why, MR_FAILED, 0, "no such key");
        return MR_KV_NO_SUCH_KEY;
    }
    return status;
}

mr_kv_status mr_kv_put(mr_kv *client, mr_bytes key, mr_bytes value)
{
    operation call = {0};
    put_operand(&call.operands, key);
    put_operand(&call.operands, value);
    client->sequence++;
    return perform(client, attempt_put, &call);
}
