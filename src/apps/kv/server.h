/* The server, from start to stop. */
#ifndef APPS_KV_SERVER_H
#define APPS_KV_SERVER_H

#include "apps/kv/settings.h"

/* Serves until SIGINT or SIGTERM. */
bool server_run(const kv_settings *settings, failure *why);

#endif
