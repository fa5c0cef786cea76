/* The socket that the server listens on. */
#ifndef KV_LISTENER_H
#define KV_LISTENER_H

#include "kv/settings.h"

typedef struct kv_listener {
    int fd;
    char name[96]; /* such as "127.0.0.1:6379" */
} kv_listener;

/* Refuses an address beyond loopback unless there is a password. The caller closes `fd`. */
bool listener_open(const kv_settings *settings, kv_listener *listener, failure *why);

#endif
