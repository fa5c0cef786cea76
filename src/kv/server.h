/* The server, from start to stop. */
#ifndef KV_SERVER_H
#define KV_SERVER_H

#include "kv/settings.h"

/* Serves until SIGINT or SIGTERM. */
bool server_run(const kv_settings *settings, failure *why);

#endif
