/* Who owns the other end of a loopback TCP connection, according to Linux's sock_diag. */
#ifndef APPS_KV_PEER_H
#define APPS_KV_PEER_H

#include "base/failure.h"

/* A socket for peer_is_owner, or -1. It is tried on the server's own listening socket first. */
int peer_open_diag(int listening_fd, failure *why);

/* Whether the peer's socket belongs to this process's user. False if the kernel cannot say. */
bool peer_is_owner(int diag_fd, int fd);

#endif
