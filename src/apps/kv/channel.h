/* A client's connection: one request and its reply at a time, within a deadline. */
#ifndef APPS_KV_CHANNEL_H
#define APPS_KV_CHANNEL_H

#include "base/buffer.h"

typedef struct kv_channel {
    int fd; /* -1 when closed */
    buffer received;
    double deadline;     /* by clock_now */
    double idle_timeout; /* the seconds of silence to wait through; doubled when they run out */
} kv_channel;

/* Its text lasts until the next exchange. */
typedef struct kv_reply {
    char kind;     /* '+', '-' or '$' */
    mr_bytes text; /* no value for the null reply */
} kv_reply;

/* Closes a channel whose server has hung up meanwhile: a Put sent there would be in doubt. */
bool channel_is_ready(kv_channel *channel);

bool channel_connect(kv_channel *channel, const char *host, int port, failure *why);

/* Closes the channel if it fails, so that a late reply cannot answer another request. The failure
 * is a refusal if trying again is of no use. */
bool channel_exchange(kv_channel *channel, mr_bytes request, kv_reply *reply, failure *why);

void channel_close(kv_channel *channel);

#endif
