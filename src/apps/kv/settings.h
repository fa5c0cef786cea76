/* How a server is set up. */
#ifndef APPS_KV_SETTINGS_H
#define APPS_KV_SETTINGS_H

#include "apps/kv/password.h"

typedef struct kv_settings {
    const char *folder;
    const char *load; /* a result, or NULL */
    bool overwrite;
    const char *address;
    int64_t port; /* 0 for any free one */
    kv_password password;
    int64_t max_clients;
    int64_t max_request;
    int64_t max_output;
    int64_t max_buffers;
    double stall_timeout;
} kv_settings;

#endif
