/* The socket that the server listens on. */
#ifndef APPS_KV_LISTENER_H
#define APPS_KV_LISTENER_H

#include "apps/kv/settings.h"

typedef struct kv_listener {
    int fd;
    int diag_fd;   /* for peer_is_owner; -1 where there is a password */
    char name[96]; /* such as "127.0.0.1:6379" */
} kv_listener;

/* Refuses an address beyond loopback unless there is a password. */
bool listener_open(const kv_settings *settings, kv_listener *listener, failure *why);
void listener_close(kv_listener *listener);

#endif
