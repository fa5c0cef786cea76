#include "supervisor/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

enum {
    HELLO_SIZE = CHANNEL_PROOF_SIZE + 1, /* the proof, and the kind */
    HEADER_SIZE = 4,                     /* the kind, the number, and the size of the text */
    CONNECT_SECONDS = 20
};

static void send_promptly(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static bool send_all(int fd, const void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(send(fd, data, size, MSG_NOSIGNAL)) == (ssize_t)size;
}

static bool receive_all(int fd, char *data, size_t size)
{
    ssize_t more = 0;
    while (size > 0 && (more = TEMP_FAILURE_RETRY(recv(fd, data, size, 0))) > 0) {
        data += more;
        size -= (size_t)more;
    }
    return size == 0;
}

/* In constant time. */
static bool is_proof(const char *given, const char *expected)
{
    int difference = 0;
    for (size_t i = 0; i < CHANNEL_PROOF_SIZE; i++) {
        difference |= given[i] ^ expected[i];
    }
    return difference == 0;
}

static bool make_address(channel_address *address, bool is_local)
{
    unsigned char random[CHANNEL_PROOF_SIZE];
    if (getentropy(random, sizeof random) != 0) {
        return false;
    }
    for (size_t i = 0; i < sizeof random; i++) {
        snprintf(address->secret + 2 * i, 3, "%02x", random[i]);
    }
    const char *host = is_local ? CHANNEL_LOOPBACK : getenv("MILLRACE_FRONT_HOST");
    return host != NULL && *host != '\0'
               ? snprintf(address->host, sizeof address->host, "%s", host) > 0
               : gethostname(address->host, sizeof address->host - 1) == 0;
}

bool channel_listen(channel_listener *listener, bool is_local, failure *why)
{
    *listener =
        (channel_listener){.fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    memset(listener->pending, -1, sizeof listener->pending);
    struct sockaddr_in bound = {.sin_family = AF_INET,
                                .sin_addr.s_addr = htonl(is_local ? INADDR_LOOPBACK : INADDR_ANY)};
    if (listener->fd < 0 || !make_address(&listener->address, is_local) ||
        bind(listener->fd, (struct sockaddr *)&bound, sizeof bound) != 0 ||
        listen(listener->fd, CHANNEL_MOST_PENDING) != 0 ||
        getsockname(listener->fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0) {
        return fail_errno(why, "cannot listen for rank 0");
    }
    listener->address.port = ntohs(bound.sin_port);
    return true;
}

static void check_peer(const char *secret, int *fd, int sockets[CHANNEL_KINDS])
{
    char hello[HELLO_SIZE];
    ssize_t size = recv(*fd, hello, sizeof hello, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
        return;
    }
    unsigned kind = size == HELLO_SIZE ? (unsigned char)hello[CHANNEL_PROOF_SIZE] : CHANNEL_KINDS;
    if (kind < CHANNEL_KINDS && sockets[kind] < 0 && is_proof(hello, secret) &&
        send_all(*fd, secret + CHANNEL_PROOF_SIZE, CHANNEL_PROOF_SIZE)) {
        send_promptly(*fd);
        sockets[kind] = *fd;
        *fd = -1;
    }
    file_close(fd);
}

void channel_accept(channel_listener *listener, int sockets[CHANNEL_KINDS])
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0) {
        /* The oldest gives way, so that silent strangers cannot keep rank 0 out. */
        int *slot = &listener->pending[listener->accepted++ % CHANNEL_MOST_PENDING];
        file_close(slot);
        *slot = fd;
    }
    for (size_t i = 0; i < CHANNEL_MOST_PENDING; i++) {
        if (listener->pending[i] >= 0) {
            check_peer(listener->address.secret, &listener->pending[i], sockets);
        }
    }
}

void channel_close_listener(channel_listener *listener)
{
    for (size_t i = 0; listener->fd >= 0 && i < CHANNEL_MOST_PENDING; i++) {
        file_close(&listener->pending[i]);
    }
    file_close(&listener->fd);
}

static int connect_to(const struct addrinfo *place, const char *secret, channel_kind kind)
{
    char hello[HELLO_SIZE];
    memcpy(hello, secret, CHANNEL_PROOF_SIZE);
    hello[CHANNEL_PROOF_SIZE] = (char)kind;
    struct timeval limit = {.tv_sec = CONNECT_SECONDS};
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        TEMP_FAILURE_RETRY(connect(fd, place->ai_addr, place->ai_addrlen)) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof limit) == 0 &&
        send_all(fd, hello, sizeof hello)) {
        errno = ECONNREFUSED;
        if (receive_all(fd, hello, CHANNEL_PROOF_SIZE) &&
            is_proof(hello, secret + CHANNEL_PROOF_SIZE)) {
            send_promptly(fd);
            return fd;
        }
    }
    int cause = errno;
    file_close(&fd);
    errno = cause;
    return -1;
}

int channel_connect(const channel_address *address, channel_kind kind, failure *why)
{
    char port[16];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *places = NULL;
    int error =
        getaddrinfo(address->host, port,
                    &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, &places);
    int fd = -1;
    for (const struct addrinfo *each = places; fd < 0 && each != NULL; each = each->ai_next) {
        fd = connect_to(each, address->secret, kind);
    }
    if (fd < 0) {
        fail(why,
             "rank 0 cannot reach the front process on %s (%s): set MILLRACE_FRONT_HOST to a name"
             " or address by which the nodes know it",
             address->host, error != 0 ? gai_strerror(error) : strerror(errno));
    }
    if (error == 0) {
        freeaddrinfo(places);
    }
    return fd;
}

bool channel_send(int fd, channel_message_kind kind, int number, const char *text)
{
    size_t size = strnlen(text, FAILURE_MESSAGE_SIZE - 1);
    uint8_t wire[HEADER_SIZE + FAILURE_MESSAGE_SIZE] = {(uint8_t)kind, (uint8_t)number,
                                                        (uint8_t)(size >> 8), (uint8_t)size};
    memcpy(wire + HEADER_SIZE, text, size);
    return send_all(fd, wire, HEADER_SIZE + size);
}

bool channel_receive(int fd, channel_message *message)
{
    uint8_t header[HEADER_SIZE];
    if (!receive_all(fd, (char *)header, sizeof header)) {
        return false;
    }
    size_t size = (size_t)header[2] << 8 | header[3];
    *message = (channel_message){header[0], header[1], ""};
    return size < sizeof message->text && receive_all(fd, message->text, size);
}
