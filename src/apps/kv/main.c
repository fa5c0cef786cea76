/* millrace kv: the command lines of the key/value server and its client. */
#include <millrace/kv.h>

#include "apps/kv/server.h"
#include "apps/tool.h"
#include "base/array.h"
#include "base/quantity.h"

#define LOOPBACK "127.0.0.1"
#define LONGEST_WAIT 1e6

static const option_spec SERVE_OPTIONS[] = {
    {"port", 'p', "P", "Port to listen on; 0 for any free one (default 6379)"},
    {"bind", 0, "ADDRESS", "Address to listen on (default " LOOPBACK "); others need a password"},
    {"password-file", 0, "FILE", "Ask clients for the password in this file"},
    {"load", 0, "RESULT", "First store a job's rows: all of them, or none"},
    {"overwrite", 0, NULL, "Let --load replace all that the store holds"},
    {"max-clients", 0, "N", "Connections at once (default 10000)"},
    {"max-request", 0, "SIZE", "Size of one request (default 64M)"},
    {"max-output", 0, "SIZE", "Replies kept for one client, and one MGET's (default 64M)"},
    {"max-buffers", 0, "SIZE", "Requests and replies kept for all clients (default 1G)"},
    {"stall-timeout", 0, "SECONDS", "Time to send a request or take a reply (default 30)"},
};

static const option_spec CLIENT_OPTIONS[] = {
    {"port", 'p', "P", "The server's port (default 6379)"},
    {"host", 0, "HOST", "The server's name or address (default " LOOPBACK ")"},
    {"password-file", 0, "FILE", "Give the password in this file"},
    {"timeout", 0, "SECONDS", "Give up after this long, retries included (default 10)"},
    {"retry-after", 0, "SECONDS", "Try again after this much silence, then double it (default 1)"},
};

static const char *text_or(const options *given, const char *name, const char *fallback)
{
    const char *text = options_get(given, name);
    return text != NULL ? text : fallback;
}

static bool read_password(const options *given, kv_password *password, failure *why)
{
    const char *path = options_get(given, "password-file");
    return path == NULL || password_read(path, password, why);
}

static bool run_serve(const options *given, failure *why)
{
    kv_settings settings = {.folder = tool_only_operand(given, "folder for the store", why),
                            .load = options_get(given, "load"),
                            .overwrite = options_get(given, "overwrite") != NULL,
                            .address = text_or(given, "bind", LOOPBACK),
                            .port = MR_KV_DEFAULT_PORT,
                            .max_clients = 10000,
                            .max_request = 64 * MIB,
                            .max_output = 64 * MIB,
                            .max_buffers = GIB,
                            .stall_timeout = 30};
    return settings.folder != NULL &&
           (settings.load != NULL || !settings.overwrite ||
            refuse(why, "--overwrite goes with --load")) &&
           options_get_int(given, "port", 0, UINT16_MAX, &settings.port, why) &&
           options_get_int(given, "max-clients", 1, 1000000, &settings.max_clients, why) &&
           options_get_int(given, "max-request", KIB, GIB, &settings.max_request, why) &&
           options_get_int(given, "max-output", KIB, INT64_MAX, &settings.max_output, why) &&
           options_get_int(given, "max-buffers", MIB, INT64_MAX, &settings.max_buffers, why) &&
           options_get_double(given, "stall-timeout", 0.01, LONGEST_WAIT, &settings.stall_timeout,
                              why) &&
           read_password(given, &settings.password, why) && server_run(&settings, why);
}

static bool set_seconds(mr_kv *client, void (*set)(mr_kv *, double), const options *given,
                        const char *name, failure *why)
{
    double seconds = 0;
    if (!options_get_double(given, name, 0.001, LONGEST_WAIT, &seconds, why)) {
        return false;
    }
    if (seconds > 0) {
        set(client, seconds);
    }
    return true;
}

static mr_kv *new_client(const options *given, failure *why)
{
    int64_t port = MR_KV_DEFAULT_PORT;
    kv_password password = {0};
    if (!options_get_int(given, "port", 1, UINT16_MAX, &port, why) ||
        !read_password(given, &password, why)) {
        return NULL;
    }
    mr_kv *client = mr_kv_new(text_or(given, "host", LOOPBACK), (int)port);
    if (client == NULL ||
        (password.size > 0 &&
         !mr_kv_set_password(client, mr_bytes_of(password.text, password.size)))) {
        fail_memory(why);
    } else if (set_seconds(client, mr_kv_set_timeout, given, "timeout", why) &&
               set_seconds(client, mr_kv_set_retry_after, given, "retry-after", why)) {
        return client;
    }
    mr_kv_free(client);
    return NULL;
}

/* The client's statuses are the tool's exit statuses. */
static bool finish_call(mr_kv *client, mr_kv_status status, failure *why)
{
    if (status != MR_KV_OK) {
        failure_set(why, (mr_status)status, 0, "%s", mr_kv_message(client));
    }
    mr_kv_free(client);
    return status == MR_KV_OK;
}

static bool run_get(const options *given, failure *why)
{
    const char *key = tool_only_operand(given, "key", why);
    mr_kv *client = key != NULL ? new_client(given, why) : NULL;
    if (client == NULL) {
        return false;
    }
    mr_bytes value;
    mr_kv_status status = mr_kv_get(client, mr_string(key), &value);
    if (status == MR_KV_OK) {
        fwrite(value.data, 1, value.size, stdout);
        putchar('\n');
    }
    return finish_call(client, status, why);
}

static bool run_put(const options *given, failure *why)
{
    if (given->operands.count != 2) {
        return refuse(why, "name a key and a value (see --help)");
    }
    char *const *words = given->operands.items;
    mr_kv *client = new_client(given, why);
    return client != NULL &&
           finish_call(client, mr_kv_put(client, mr_string(words[0]), mr_string(words[1])), why);
}

static bool run_unknown(const options *given, failure *why)
{
    (void)given;
    return refuse(why, "kv needs serve, get or put (see millrace kv --help)");
}

static const tool_spec SERVE = {
    .usage = "kv serve [OPTION]... DIR",
    .summary = "Serve the keys and values stored in DIR, in the Redis protocol, until interrupted.",
    .examples = "  millrace kv serve store --load index.h5\n"
                "  millrace kv serve store --bind 0.0.0.0 --password-file secret\n",
    .options = SERVE_OPTIONS,
    .option_count = COUNT_OF(SERVE_OPTIONS),
    .run = run_serve};

static const tool_spec GET = {
    .usage = "kv get [OPTION]... KEY",
    .summary = "Print a key's value and a line end.\n"
               "Exit status: 0 found, 1 error, 2 bad usage, 3 no such key, 4 no answer.",
    .examples = "  millrace kv get --port 7000 whale\n",
    .options = CLIENT_OPTIONS,
    .option_count = COUNT_OF(CLIENT_OPTIONS),
    .run = run_get};

static const tool_spec PUT = {
    .usage = "kv put [OPTION]... KEY VALUE",
    .summary = "Store a value. However often it is retried, it takes effect at most once.\n"
               "Exit status: 0 on disk, 1 not stored, 2 bad usage, 4 no answer (it may be stored).",
    .examples = "  millrace kv put --port 7000 colour blue\n"
                "  millrace kv put -- offset -5\n",
    .options = CLIENT_OPTIONS,
    .option_count = COUNT_OF(CLIENT_OPTIONS),
    .run = run_put};

static const tool_spec OVERVIEW = {
    .usage = "kv serve [OPTION]... DIR\n"
             "       millrace kv get [OPTION]... KEY\n"
             "       millrace kv put [OPTION]... KEY VALUE",
    .summary = "A durable key/value service for Redis clients. Each form has its own --help.",
    .examples = "  millrace kv serve store --load index.h5 &\n"
                "  millrace kv get whale\n"
                "  redis-cli get whale\n",
    .run = run_unknown};

/* millrace executes this with its own command line, so argv[1] is "kv". */
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        const tool_spec *tool;
    } forms[] = {{"serve", &SERVE}, {"get", &GET}, {"put", &PUT}};
    tool_set_up_process();
    for (size_t i = 0; argc > 2 && i < COUNT_OF(forms); i++) {
        if (strcmp(argv[2], forms[i].name) == 0) {
            return tool_main(forms[i].tool, argc - 2, argv + 2);
        }
    }
    return tool_main(&OVERVIEW, argc - 1, argv + 1);
}
