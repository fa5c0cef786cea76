#include "apps/kv/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "apps/kv/resp.h"
#include "base/clock.h"

enum {
    READ_SIZE = 64 * 1024,
    LONGEST_LINE = 1024,
    LONGEST_POLL_MS = 60 * 1000
};

void channel_close(kv_channel *channel)
{
    if (channel->fd >= 0) {
        close(channel->fd);
        channel->fd = -1;
    }
}

/* Like the others here, this leaves the cause of a failure in errno. */
static bool await(kv_channel *channel, short events)
{
    double end = clock_now() + channel->idle_timeout;
    end = end < channel->deadline ? end : channel->deadline;
    for (double left_ms; (left_ms = (end - clock_now()) * 1000) > 0;) {
        struct pollfd watched = {.fd = channel->fd, .events = events};
        int ready =
            poll(&watched, 1, left_ms < LONGEST_POLL_MS ? (int)left_ms + 1 : LONGEST_POLL_MS);
        if (ready > 0 || (ready < 0 && errno != EINTR)) {
            return ready > 0;
        }
    }
    channel->idle_timeout *= 2;
    errno = ETIMEDOUT;
    return false;
}

/* Returns 0, or the cause of the failure. */
static int finish_connecting(kv_channel *channel)
{
    int waiting_error = await(channel, POLLOUT) ? 0 : errno;
    int code = 0;
    socklen_t size = sizeof code;
    if (getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &code, &size) != 0) {
        return errno;
    }
    return code != 0 ? code : waiting_error;
}

static bool connect_to(kv_channel *channel, const struct addrinfo *address)
{
    channel->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int on = 1;
    bool started =
        channel->fd >= 0 &&
        setsockopt(channel->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        (connect(channel->fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS);
    int code = started ? finish_connecting(channel) : errno;
    if (code != 0) {
        channel_close(channel);
    }
    errno = code;
    return code == 0;
}

bool channel_is_ready(kv_channel *channel)
{
    char byte;
    if (channel->fd >= 0 && (recv(channel->fd, &byte, 1, MSG_PEEK) >= 0 || errno != EAGAIN)) {
        channel_close(channel);
    }
    return channel->fd >= 0;
}

bool channel_connect(kv_channel *channel, const char *host, int port, failure *why)
{
    if (port < 1 || port > UINT16_MAX) {
        return refuse(why, "%d is not a port", port);
    }
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(host, service, &hints, &addresses);
    if (code != 0) {
        failure_set(why, code == EAI_AGAIN ? MR_FAILED : MR_REFUSED, 0, "cannot find the host: %s",
                    gai_strerror(code));
        return false;
    }
    const struct addrinfo *address = addresses;
    while (address != NULL && !connect_to(channel, address)) {
        address = address->ai_next;
    }
    bool ok = address != NULL || fail_errno(why, "cannot connect");
    freeaddrinfo(addresses);
    return ok;
}

static bool send_all(kv_channel *channel, mr_bytes rest, failure *why)
{
    while (rest.size > 0) {
        ssize_t size = send(channel->fd, rest.data, rest.size, MSG_NOSIGNAL);
        if (size >= 0) {
            rest = mr_bytes_of(rest.data + size, rest.size - (size_t)size);
        } else if (errno != EINTR && (errno != EAGAIN || !await(channel, POLLOUT))) {
            return fail_errno(why, "cannot send");
        }
    }
    return true;
}

static bool receive_more(kv_channel *channel, failure *why)
{
    char *room = buffer_reserve(&channel->received, READ_SIZE);
    if (room == NULL) {
        return refuse(why, "out of memory");
    }
    ssize_t size = await(channel, POLLIN) ? recv(channel->fd, room, READ_SIZE, 0) : -1;
    if (size < 0) {
        return errno == EAGAIN || errno == EINTR || fail_errno(why, "no reply");
    }
    channel->received.size += (size_t)size;
    return size > 0 || fail(why, "the connection was closed");
}

static resp_outcome parse_reply(mr_bytes input, kv_reply *reply)
{
    if (input.size == 0) {
        return RESP_PARTIAL;
    }
    reply->kind = input.data[0];
    if (reply->kind != '+' && reply->kind != '-' && reply->kind != '$') {
        return RESP_REFUSED;
    }
    const char *line_end = memmem(input.data, input.size, "\r\n", 2);
    if (line_end == NULL) {
        return input.size < LONGEST_LINE ? RESP_PARTIAL : RESP_REFUSED;
    }
    reply->text = mr_bytes_of(input.data + 1, (size_t)(line_end - input.data) - 1);
    if (reply->kind != '$') {
        return RESP_WHOLE;
    }
    if (mr_equal(reply->text, mr_string("-1"))) {
        reply->text = mr_no_value();
        return RESP_WHOLE;
    }
    uint64_t size = 0;
    if (!resp_parse_number(reply->text, &size)) {
        return RESP_REFUSED;
    }
    if (input.size - reply->text.size - 3 < size + 2) {
        return RESP_PARTIAL;
    }
    reply->text = mr_bytes_of(line_end + 2, size);
    return memcmp(reply->text.data + size, "\r\n", 2) == 0 ? RESP_WHOLE : RESP_REFUSED;
}

bool channel_exchange(kv_channel *channel, mr_bytes request, kv_reply *reply, failure *why)
{
    buffer_clear(&channel->received);
    bool ok = send_all(channel, request, why);
    resp_outcome outcome = RESP_PARTIAL;
    while (ok && outcome == RESP_PARTIAL) {
        ok = receive_more(channel, why);
        outcome = parse_reply(buffer_bytes(&channel->received), reply);
    }
    ok = ok && (outcome == RESP_WHOLE || refuse(why, "the reply is not in the Redis protocol"));
    if (!ok) {
        channel_close(channel);
    }
    return ok;
}
