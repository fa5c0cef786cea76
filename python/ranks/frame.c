#include "frame.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/array.h"

enum {
    POLL_MILLISECONDS = 50,
    PIECES_AT_ONCE = 64
};

typedef struct piece {
    const char *address; /* NULL for the next bytes of `copied` */
    size_t size;
} piece;

static void put_piece(frame *out, const void *address, size_t size)
{
    if (size > 0) {
        buffer_append(&out->pieces, &(piece){address, size}, sizeof(piece));
        out->size += size;
    }
}

static void put_copy(frame *out, const void *data, size_t size)
{
    buffer_append(&out->copied, data, size);
    put_piece(out, NULL, size);
}

static size_t padding(uint64_t size)
{
    return (8 - size % 8) % 8;
}

void frame_put_number(frame *out, uint64_t number)
{
    put_copy(out, &number, sizeof number);
}

void frame_put_text(frame *out, const char *text)
{
    frame_put_number(out, strlen(text));
    put_copy(out, text, strlen(text));
    put_copy(out, &(uint64_t){0}, padding(strlen(text)));
}

void frame_put_bytes(frame *out, const void *data, size_t size)
{
    frame_put_number(out, size);
    put_piece(out, data, size);
    put_copy(out, &(uint64_t){0}, padding(size));
}

void frame_free(frame *out)
{
    buffer_free(&out->pieces);
    buffer_free(&out->copied);
}

/* After a call that moved nothing: whether to try again. */
static bool wait_for(frame_peer peer, short event)
{
    if (errno != EAGAIN && errno != EINTR) {
        return false;
    }
    while (poll(&(struct pollfd){.fd = peer.socket, .events = event}, 1, POLL_MILLISECONDS) != 1) {
        if (peer.gives_up(peer.context)) {
            return false;
        }
    }
    return true;
}

static bool send_all(frame_peer peer, struct iovec *parts, size_t count)
{
    while (count > 0) {
        ssize_t sent = sendmsg(peer.socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count},
                               MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && !wait_for(peer, POLLOUT)) {
            return false;
        }
        for (; count > 0 && sent >= (ssize_t)parts->iov_len; count--) {
            sent -= (ssize_t)parts++->iov_len;
        }
        if (count > 0 && sent > 0) {
            *parts = (struct iovec){(char *)parts->iov_base + sent, parts->iov_len - (size_t)sent};
        }
    }
    return true;
}

bool frame_send(frame_peer peer, frame_kind kind, frame *out, failure *why)
{
    bool ok = buffer_check(&out->pieces, why) && buffer_check(&out->copied, why);
    uint64_t header[] = {kind, out->size};
    struct iovec parts[PIECES_AT_ONCE] = {{header, sizeof header}};
    size_t count = 1;
    size_t copied = 0;
    for (size_t at = 0; ok && at < out->pieces.size; at += sizeof(piece)) {
        piece next;
        memcpy(&next, out->pieces.data + at, sizeof next);
        if (next.address == NULL) {
            next.address = out->copied.data + copied;
            copied += next.size;
        }
        parts[count].iov_len = next.size;
        memcpy(&parts[count++].iov_base, &next.address, sizeof next.address); /* without const */
        if (count == COUNT_OF(parts)) {
            ok = send_all(peer, parts, count);
            count = 0;
        }
    }
    ok = ok && send_all(peer, parts, count);
    buffer_clear(&out->pieces);
    buffer_clear(&out->copied);
    out->size = 0;
    return ok;
}

static bool receive_all(frame_peer peer, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(peer.socket, (char *)data + done, size - done, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && !wait_for(peer, POLLIN))) {
            return false;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool frame_receive(frame_peer peer, frame_kind *kind, buffer *body, failure *why)
{
    uint64_t header[2];
    buffer_clear(body);
    if (!receive_all(peer, header, sizeof header)) {
        return false;
    }
    *kind = (frame_kind)header[0];
    char *room = buffer_reserve(body, header[1] | 1);
    if (room == NULL) {
        return fail_memory(why);
    }
    body->size = header[1];
    return receive_all(peer, room, header[1]);
}

static mr_bytes take(cursor *in, uint64_t size)
{
    in->failed |= size > in->rest.size || padding(size) > in->rest.size - size;
    if (in->failed) {
        return mr_string("");
    }
    mr_bytes taken = mr_bytes_of(in->rest.data, size);
    size += padding(size);
    in->rest = mr_bytes_of(in->rest.data + size, in->rest.size - size);
    return taken;
}

uint64_t frame_number(cursor *in)
{
    mr_bytes bytes = take(in, sizeof(uint64_t));
    return in->failed ? 0 : (uint64_t)mr_as_int(bytes);
}

mr_bytes frame_bytes(cursor *in)
{
    return take(in, frame_number(in));
}

const char *frame_text(cursor *in)
{
    mr_bytes text = frame_bytes(in);
    in->failed |= text.size == 0 || text.data[text.size - 1] != '\0';
    return in->failed ? "" : text.data;
}
