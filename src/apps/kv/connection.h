/* Clients' sockets on the event loop, and the limits that each is held to. */
#ifndef APPS_KV_CONNECTION_H
#define APPS_KV_CONNECTION_H

#include <event2/event.h>
#include <sys/queue.h>

#include "apps/kv/committer.h"
#include "apps/kv/settings.h"

typedef struct kv_connection kv_connection;

/* What the connections share. */
typedef struct kv_service {
    const kv_settings *settings;
    struct event_base *events;
    kv_store *store;
    kv_committer *committer;
    kv_cursors *cursors;
    int diag_fd; /* tells who a client is; -1 where there is a password */
    LIST_HEAD(, kv_connection) connections;
    size_t connection_count;
    size_t buffered; /* bytes, over all connections */
} kv_service;

/* Takes over a nonblocking socket. The connection frees itself when it ends. */
void connection_open(kv_service *service, int fd);

/* Goes on with the connection whose batch came back. */
void connection_resume(kv_batch *batch);

/* Only once the committer has stopped. */
void connection_close_all(kv_service *service);

#endif
