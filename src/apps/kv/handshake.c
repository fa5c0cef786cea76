#include "apps/kv/handshake.h"

#include <inttypes.h>
#include <unistd.h>

#include "apps/kv/keys.h"
#include "base/array.h"

/* Clients choose their commands by this: it is the first Redis with HELLO. */
#define REDIS_VERSION "6.0.0"

/* Replies only if it fails. */
static bool log_in(const kv_call *call, mr_bytes user, mr_bytes password)
{
    if (call->caller->password->size == 0) {
        resp_put_error(call->reply, "ERR this server has no password");
        return false;
    }
    if (!password_matches(call->caller->password, password) ||
        !mr_equal(user, mr_string("default"))) {
        resp_put_error(call->reply, "WRONGPASS invalid username-password pair");
        return false;
    }
    call->caller->authenticated = true;
    return true;
}

void handshake_auth(const kv_call *call)
{
    size_t count = argument_count(call);
    if (log_in(call, count == 1 ? mr_string("default") : argument(call, 0),
               argument(call, count - 1))) {
        resp_put_status(call->reply, "OK");
    }
}

static bool apply_hello_options(const kv_call *call)
{
    for (size_t i = 1, count = argument_count(call); i < count;) {
        if (resp_is_keyword(argument(call, i), "auth") && i + 2 < count) {
            if (!log_in(call, argument(call, i + 1), argument(call, i + 2))) {
                return false;
            }
            i += 3;
        } else if (resp_is_keyword(argument(call, i), "setname") && i + 1 < count) {
            i += 2; /* no command shows a client's name */
        } else {
            resp_put_error(call->reply, "ERR syntax error");
            return false;
        }
    }
    return true;
}

static void put_properties(buffer *reply, uint64_t protocol)
{
    static const char *const TEXTS[][2] = {{"server", "millrace"},
                                           {"version", REDIS_VERSION},
                                           {"mode", "standalone"},
                                           {"role", "master"}};
    resp_put_map(reply, COUNT_OF(TEXTS) + 2, protocol);
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        resp_put_bulk(reply, mr_string(TEXTS[i][0]));
        resp_put_bulk(reply, mr_string(TEXTS[i][1]));
    }
    resp_put_bulk(reply, mr_string("proto"));
    resp_put_integer(reply, protocol);
    resp_put_bulk(reply, mr_string("modules"));
    resp_put_array(reply, 0);
}

void handshake_hello(const kv_call *call)
{
    uint64_t protocol = call->caller->protocol;
    if (argument_count(call) > 0 &&
        (!resp_parse_number(argument(call, 0), &protocol) || protocol < 2 || protocol > 3)) {
        resp_put_error(call->reply, "NOPROTO unsupported protocol version");
        return;
    }
    if (!apply_hello_options(call)) {
        return;
    }
    if (!call->caller->authenticated) {
        resp_put_error(call->reply, "NOAUTH Authentication required.");
        return;
    }
    call->caller->protocol = protocol;
    put_properties(call->reply, protocol);
}

/* Writes the heading, if the section was asked for. */
static bool begin_section(const kv_call *call, const char *name, buffer *text)
{
    bool wanted = argument_count(call) == 0;
    for (size_t i = 0; i < argument_count(call); i++) {
        mr_bytes word = argument(call, i);
        wanted |= resp_is_keyword(word, name) || resp_is_keyword(word, "all") ||
                  resp_is_keyword(word, "default") || resp_is_keyword(word, "everything");
    }
    if (wanted) {
        buffer_printf(text, "%s# %s\r\n", text->size > 0 ? "\r\n" : "", name);
    }
    return wanted;
}

void handshake_info(const kv_call *call)
{
    buffer text = {0};
    if (begin_section(call, "Server", &text)) {
        buffer_printf(&text,
                      "redis_version:" REDIS_VERSION "\r\nmillrace_version:%s\r\n"
                      "redis_mode:standalone\r\nprocess_id:%d\r\n",
                      mr_version(), (int)getpid());
    }
    if (begin_section(call, "Persistence", &text)) {
        buffer_printf(&text, "loading:0\r\n");
    }
    if (begin_section(call, "Replication", &text)) {
        buffer_printf(&text, "role:master\r\n");
    }
    uint64_t keys = keys_count(call->txn);
    if (begin_section(call, "Keyspace", &text) && keys > 0) {
        buffer_printf(&text, "db0:keys=%" PRIu64 ",expires=0,avg_ttl=0\r\n", keys);
    }
    resp_put_bulk(call->reply, buffer_bytes(&text));
    call->reply->failed |= text.failed;
    buffer_free(&text);
}
