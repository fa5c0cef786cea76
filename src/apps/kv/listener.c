#include "apps/kv/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "apps/kv/peer.h"

static bool is_loopback(const struct addrinfo *address)
{
    if (address->ai_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address->ai_addr)->sin6_addr);
    }
    return address->ai_family == AF_INET &&
           ntohl(((const struct sockaddr_in *)address->ai_addr)->sin_addr.s_addr) >> 24 == 127;
}

static bool find_name(kv_listener *listener, failure *why)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[80];
    char port[8];
    if (getsockname(listener->fd, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return fail(why, "cannot find the address of the server's socket");
    }
    snprintf(listener->name, sizeof listener->name,
             address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

static bool listen_on(const struct addrinfo *address, const kv_settings *settings,
                      kv_listener *listener, failure *why)
{
    if (!is_loopback(address) && settings->password.size == 0) {
        return refuse(why, "%s is not a loopback address: listening there needs --password-file",
                      settings->address);
    }
    const int on = 1;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *listener = (kv_listener){.fd = fd, .diag_fd = -1};
    bool ok =
        (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) ||
        fail_errno(why, "cannot listen on %s, port %d", settings->address, (int)settings->port);
    ok = ok && find_name(listener, why) &&
         (settings->password.size > 0 || (listener->diag_fd = peer_open_diag(fd, why)) >= 0);
    if (!ok && fd >= 0) {
        close(fd);
    }
    return ok;
}

bool listener_open(const kv_settings *settings, kv_listener *listener, failure *why)
{
    char port[8];
    snprintf(port, sizeof port, "%d", (int)settings->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(settings->address, port, &hints, &addresses);
    if (code != 0) {
        return refuse(why, "cannot find the address %s: %s", settings->address, gai_strerror(code));
    }
    bool ok = listen_on(addresses, settings, listener, why);
    freeaddrinfo(addresses);
    return ok;
}

void listener_close(kv_listener *listener)
{
    close(listener->fd);
    if (listener->diag_fd >= 0) {
        close(listener->diag_fd);
    }
}
