/* SCAN. Clients take a cursor for a 64-bit number, which cannot hold a key, so the server keeps the
 * position that each cursor stands for. */
#ifndef APPS_KV_SCAN_H
#define APPS_KV_SCAN_H

#include "apps/kv/call.h"

/* Shared by all connections, since a client's pool may continue a scan on any of them.
 * The caller frees it. */
kv_cursors *scan_cursors_new(failure *why);

void scan_run(const kv_call *call);

#endif
