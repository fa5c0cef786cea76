#include "apps/kv/server.h"

#include <event2/listener.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "apps/kv/connection.h"
#include "apps/kv/data_dir.h"
#include "apps/kv/listener.h"
#include "apps/kv/scan.h"
#include "base/array.h"
#include "base/notes.h"

enum {
    RESERVED_FILES = 32
};

enum {
    ON_COMMIT,
    ON_SIGINT,
    ON_SIGTERM,
    ON_RETRY, /* the only one that is not always watched */
    EVENT_COUNT
};

typedef struct kv_server {
    kv_service service;
    struct evconnlistener *acceptor;
    struct event *events[EVENT_COUNT];
} kv_server;

/* Raises the limit on open files, or lowers that on clients to fit it. */
static void raise_file_limit(kv_settings *settings)
{
    rlim_t wanted = (rlim_t)settings->max_clients + RESERVED_FILES;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted) {
        return;
    }
    struct rlimit raised = {min_u64(wanted, files.rlim_max), files.rlim_max};
    rlim_t allowed = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
    if (allowed < wanted) {
        settings->max_clients = (int64_t)max_u64(allowed, RESERVED_FILES + 1) - RESERVED_FILES;
        say("warning: the limit on open files allows only %" PRId64 " clients",
            settings->max_clients);
    }
}

static void on_accept(struct evconnlistener *acceptor, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_size, void *context)
{
    (void)acceptor;
    (void)peer;
    (void)peer_size;
    connection_open(&((kv_server *)context)->service, fd);
}

/* The socket stays readable when the system is out of files: pause instead of spinning. */
static void on_accept_error(struct evconnlistener *acceptor, void *context)
{
    kv_server *server = context;
    say("warning: cannot accept a client: %s", strerror(errno));
    if (event_add(server->events[ON_RETRY], &(struct timeval){.tv_sec = 1}) == 0) {
        evconnlistener_disable(acceptor);
    }
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    kv_server *server = context;
    if (evconnlistener_enable(server->acceptor) != 0) {
        on_accept_error(server->acceptor, server);
    }
}

static void on_commit(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    for (kv_batch *batch = committer_collect(context), *next; batch != NULL; batch = next) {
        next = batch->next;
        connection_resume(batch);
    }
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    event_base_loopbreak(context);
}

static bool watch_events(kv_server *server, int listening_fd)
{
    kv_committer *committer = server->service.committer;
    struct event_base *base = server->service.events = event_base_new();
    if (base == NULL) {
        return false;
    }
    server->events[ON_COMMIT] =
        event_new(base, committer_event_fd(committer), EV_READ | EV_PERSIST, on_commit, committer);
    server->events[ON_SIGINT] = evsignal_new(base, SIGINT, on_signal, base);
    server->events[ON_SIGTERM] = evsignal_new(base, SIGTERM, on_signal, base);
    server->events[ON_RETRY] = evtimer_new(base, on_retry, server);
    for (int i = 0; i < EVENT_COUNT; i++) {
        if (server->events[i] == NULL ||
            (i != ON_RETRY && event_add(server->events[i], NULL) != 0)) {
            return false;
        }
    }
    server->acceptor =
        evconnlistener_new(base, on_accept, server, LEV_OPT_CLOSE_ON_EXEC, 0, listening_fd);
    if (server->acceptor == NULL) {
        return false;
    }
    evconnlistener_set_error_cb(server->acceptor, on_accept_error);
    return true;
}

static void stop(kv_server *server)
{
    if (server->acceptor != NULL) {
        evconnlistener_free(server->acceptor);
    }
    for (int i = 0; i < EVENT_COUNT; i++) {
        if (server->events[i] != NULL) {
            event_free(server->events[i]);
        }
    }
    committer_stop(server->service.committer);
    connection_close_all(&server->service);
    free(server->service.cursors);
    if (server->service.events != NULL) {
        event_base_free(server->service.events);
    }
}

static bool serve(const kv_settings *settings, const kv_listener *listener, kv_store *store,
                  failure *why)
{
    kv_server server = {
        .service = {.settings = settings, .store = store, .diag_fd = listener->diag_fd}};
    uint64_t count = 0;
    bool ok = data_dir_count_keys(store, &count, why) &&
              (server.service.cursors = scan_cursors_new(why)) != NULL &&
              (server.service.committer = committer_start(store, why)) != NULL &&
              (watch_events(&server, listener->fd) || fail(why, "cannot start the event loop"));
    if (ok) {
        say("serving %" PRIu64 " %s on %s", count, count == 1 ? "key" : "keys", listener->name);
        ok = event_base_dispatch(server.service.events) == 0 || fail(why, "the event loop failed");
    }
    stop(&server);
    return ok;
}

/* The store is a mapped file, so a page that cannot be read comes as a signal. */
static void on_unreadable_page(int number)
{
    (void)number;
    static const char message[] =
        "millrace: cannot read the store: its file is truncated, or the disk is failing\n";
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _exit(MR_FAILED);
}

bool server_run(const kv_settings *settings, failure *why)
{
    signal(SIGBUS, on_unreadable_page);
    kv_settings fitted = *settings;
    raise_file_limit(&fitted);

    /* First, so that a port in use is found before a long load. */
    kv_listener listener;
    if (!listener_open(&fitted, &listener, why)) {
        return false;
    }
    kv_data_dir dir;
    bool ok = data_dir_open(&dir, &fitted, why) && serve(&fitted, &listener, dir.store, why);
    data_dir_close(&dir);
    listener_close(&listener);
    return ok;
}
