/* The commands with which a client logs in and learns about the server: AUTH, HELLO and INFO. */
#ifndef APPS_KV_HANDSHAKE_H
#define APPS_KV_HANDSHAKE_H

#include "apps/kv/call.h"

void handshake_auth(const kv_call *call);
void handshake_hello(const kv_call *call);
void handshake_info(const kv_call *call);

#endif
