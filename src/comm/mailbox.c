/* Between two ranks runs a stream of size-prefixed messages. Small ones are packed into fragments.
 * A large one is a payload: the fragment before it announces its size, and it then travels in
 * chunks, straight from the sender's copy to its place in the receiver's queue. */
#include "comm/mailbox.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/varint.h"
#include "comm/internal.h"

enum {
    /* Below every transport's eager limit: a fragment arrives without its sender's further help. */
    FRAGMENT_SIZE = 3072,
    FRAGMENT_HEADER = sizeof(uint64_t), /* the size of the payload that follows, or 0 */
    FRAGMENT_ROOM = FRAGMENT_SIZE - FRAGMENT_HEADER,
    /* Each chunk counts as a heartbeat, so even a slow network must carry one within a time-out. */
    CHUNK_SIZE = 2 * 1024 * 1024,
    IDLE_QUEUE_SIZE = 16 * 1024, /* an empty queue keeps no more memory */
    MOST_TESTS = 64
};

/* Bytes in the order they were added; those before `taken` are done with. */
typedef struct byte_queue {
    buffer bytes;
    size_t taken;
} byte_queue;

typedef struct payload {
    size_t references;
    size_t size;
    char data[];
} payload;

typedef struct queued_payload {
    payload *body;
    uint64_t position; /* how many bytes of `outgoing`, ever, go before it */
    struct queued_payload *next;
} queued_payload;

typedef struct channel {
    byte_queue outgoing;
    uint64_t outgoing_sent;
    queued_payload *first_payload;
    queued_payload *last_payload;
    bool payload_is_announced;
    size_t payload_sent;

    byte_queue incoming;
    size_t payload_awaited; /* while there is any, MPI writes to the end of `incoming` */
    bool heard;
    bool broken;
    bool listed; /* among the peers with something to read */
    char sending[FRAGMENT_SIZE];
    char receiving[FRAGMENT_SIZE];
} channel;

struct mailbox {
    comm *ranks;
    int send_tag;
    int receive_tag;
    mailbox *loopback; /* on rank 0, the other mailbox */
    uint32_t peers;
    channel *channels;
    /* One receive a peer, since one for any source fails for good once any rank has died. Then one
     * send a peer. */
    MPI_Request *requests;
    int *finished;
    MPI_Status *statuses;
    uint32_t *unread_peers;
    uint32_t unread_count;
    bool is_streaming;
};

static bool is_local(const mailbox *box, uint32_t peer)
{
    return peer == box->ranks->rank;
}

static void post_receive(mailbox *box, uint32_t peer)
{
    channel *link = &box->channels[peer];
    buffer *queue = &link->incoming.bytes;
    bool in_payload = link->payload_awaited > 0;
    link->broken |=
        MPI_Irecv(in_payload ? queue->data + queue->size : link->receiving,
                  in_payload ? (int)min_u64(link->payload_awaited, CHUNK_SIZE) : FRAGMENT_SIZE,
                  MPI_BYTE, (int)peer, box->receive_tag, box->ranks->mpi,
                  &box->requests[peer]) != MPI_SUCCESS;
}

static mailbox *mailbox_new(comm *ranks, uint32_t peers, int send_tag, int receive_tag,
                            failure *why)
{
    mailbox *box = array_new(1, sizeof *box, why);
    if (box == NULL) {
        return NULL;
    }
    *box = (mailbox){.ranks = ranks,
                     .send_tag = send_tag,
                     .receive_tag = receive_tag,
                     .channels = array_new(peers, sizeof(channel), why),
                     .requests = array_new(2 * (size_t)peers, sizeof(MPI_Request), why),
                     .finished = array_new(2 * (size_t)peers, sizeof(int), why),
                     .statuses = array_new(2 * (size_t)peers, sizeof(MPI_Status), why),
                     .unread_peers = array_new(peers, sizeof(uint32_t), why)};
    if (box->channels == NULL || box->requests == NULL || box->finished == NULL ||
        box->statuses == NULL || box->unread_peers == NULL) {
        mailbox_free(box);
        return NULL;
    }
    box->peers = peers;
    for (uint32_t peer = 0; peer < peers; peer++) {
        box->requests[peer] = box->requests[peers + peer] = MPI_REQUEST_NULL;
        if (!is_local(box, peer)) {
            post_receive(box, peer);
        }
    }
    return box;
}

mailbox *mailbox_for_worker(comm *ranks, failure *why)
{
    return mailbox_new(ranks, 1, TAG_UP, TAG_DOWN, why);
}

mailbox *mailbox_for_master(comm *ranks, mailbox *local, failure *why)
{
    mailbox *box = mailbox_new(ranks, ranks->size, TAG_DOWN, TAG_UP, why);
    if (box != NULL) {
        box->loopback = local;
        local->loopback = box;
    }
    return box;
}

/* Returns whether MPI is done with the request's buffer. A send that was freed and then fails
 * would abort the job. */
static bool cancel_request(MPI_Request *request, bool is_receive)
{
    if (*request == MPI_REQUEST_NULL) {
        return true;
    }
    int done = 0;
    if (is_receive) {
        MPI_Cancel(request);
    }
    if (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done && is_receive) {
        MPI_Request_free(request);
    }
    return done;
}

static void release_payload(payload *body)
{
    if (body != NULL && --body->references == 0) {
        free(body);
    }
}

static void pop_payload(channel *link)
{
    queued_payload *first = link->first_payload;
    link->first_payload = first->next;
    link->payload_is_announced = false;
    link->payload_sent = 0;
    release_payload(first->body);
    free(first);
}

/* Returns whether MPI is done with the channel. What it may still use is not freed. */
static bool close_channel(mailbox *box, uint32_t peer)
{
    channel *link = &box->channels[peer];
    bool received = cancel_request(&box->requests[peer], true);
    bool sent = cancel_request(&box->requests[box->peers + peer], false);
    if (received || link->payload_awaited == 0) {
        buffer_free(&link->incoming.bytes);
    }
    while (sent && link->first_payload != NULL) {
        pop_payload(link);
    }
    buffer_free(&link->outgoing.bytes);
    return received && sent;
}

void mailbox_free(mailbox *box)
{
    if (box == NULL) {
        return;
    }
    bool channels_are_free = true;
    for (uint32_t peer = 0; peer < box->peers; peer++) {
        channels_are_free = close_channel(box, peer) && channels_are_free;
    }
    if (channels_are_free) {
        free(box->channels);
    }
    free(box->requests);
    free(box->finished);
    free(box->statuses);
    free(box->unread_peers);
    free(box);
}

static mr_bytes queue_rest(const byte_queue *queue)
{
    mr_bytes all = buffer_bytes(&queue->bytes);
    return mr_bytes_of(all.data + queue->taken, all.size - queue->taken);
}

static void queue_add(byte_queue *queue, mr_bytes more)
{
    if (queue->taken > 0 && queue->taken >= queue->bytes.size / 2) {
        mr_bytes rest = queue_rest(queue);
        memmove(queue->bytes.data, rest.data, rest.size);
        queue->bytes.size = rest.size;
        queue->taken = 0;
    }
    buffer_append(&queue->bytes, more.data, more.size);
}

static void queue_shrink(byte_queue *queue)
{
    if (queue->taken == queue->bytes.size && queue->bytes.capacity > IDLE_QUEUE_SIZE) {
        buffer_free(&queue->bytes);
        queue->taken = 0;
    }
}

static void note_arrival(mailbox *box, uint32_t peer)
{
    channel *link = &box->channels[peer];
    link->broken |= link->incoming.bytes.failed;
    link->heard = true;
    if (!link->listed) {
        link->listed = true;
        box->unread_peers[box->unread_count++] = peer;
    }
}

/* Takes the bytes that go before the next payload, or `most` of them. */
static mr_bytes take_outgoing(channel *link, size_t most)
{
    mr_bytes next = queue_rest(&link->outgoing);
    const queued_payload *first = link->first_payload;
    next.size = min_u64(first != NULL ? first->position - link->outgoing_sent : next.size, most);
    link->outgoing.taken += next.size;
    link->outgoing_sent += next.size;
    return next;
}

static mr_bytes next_fragment(channel *link)
{
    mr_bytes bytes = take_outgoing(link, FRAGMENT_ROOM);
    const queued_payload *first = link->first_payload;
    link->payload_is_announced = first != NULL && first->position == link->outgoing_sent;
    uint64_t follows = link->payload_is_announced ? first->body->size : 0;
    memcpy(link->sending, &follows, FRAGMENT_HEADER);
    memcpy(link->sending + FRAGMENT_HEADER, bytes.data, bytes.size);
    queue_shrink(&link->outgoing);
    return mr_bytes_of(link->sending, FRAGMENT_HEADER + bytes.size);
}

static mr_bytes next_chunk(channel *link)
{
    const payload *body = link->first_payload->body;
    mr_bytes chunk = mr_bytes_of(body->data + link->payload_sent,
                                 min_u64(body->size - link->payload_sent, CHUNK_SIZE));
    link->payload_sent += chunk.size;
    return chunk;
}

static void send_next(mailbox *box, uint32_t peer)
{
    channel *link = &box->channels[peer];
    MPI_Request *request = &box->requests[box->peers + peer];
    if (link->broken || *request != MPI_REQUEST_NULL) {
        return;
    }
    if (link->payload_is_announced && link->payload_sent == link->first_payload->body->size) {
        pop_payload(link);
    }
    if (!link->payload_is_announced && queue_rest(&link->outgoing).size == 0) {
        return;
    }
    mr_bytes next = link->payload_is_announced ? next_chunk(link) : next_fragment(link);
    box->is_streaming |= next.size >= FRAGMENT_SIZE;
    link->broken = MPI_Isend(next.data, (int)next.size, MPI_BYTE, (int)peer, box->send_tag,
                             box->ranks->mpi, request) != MPI_SUCCESS;
}

static bool queue_payload(channel *link, mr_bytes message, payload **shared, failure *why)
{
    if (*shared == NULL) {
        *shared = array_new(1, sizeof **shared + message.size, why);
        if (*shared == NULL) {
            return false;
        }
        **shared = (payload){.references = 1, .size = message.size};
        memcpy((*shared)->data, message.data, message.size);
    }
    queued_payload *last = array_new(1, sizeof *last, why);
    if (last == NULL) {
        return false;
    }
    (*shared)->references++;
    last->body = *shared;
    last->position = link->outgoing_sent + queue_rest(&link->outgoing).size;
    *(link->first_payload != NULL ? &link->last_payload->next : &link->first_payload) = last;
    link->last_payload = last;
    return true;
}

/* `shared` is the copy of a large message, made on first need, for the caller to release. */
static bool enqueue(mailbox *box, uint32_t peer, mr_bytes message, payload **shared, failure *why)
{
    channel *link = &box->channels[peer];
    char size[VARINT_MAX_SIZE];
    queue_add(&link->outgoing,
              mr_bytes_of(size, (size_t)(varint_write(size, message.size) - size)));
    bool is_large = message.size > FRAGMENT_ROOM;
    if (!is_large) {
        queue_add(&link->outgoing, message);
    }
    bool ok = buffer_check(&link->outgoing.bytes, why) &&
              (!is_large || queue_payload(link, message, shared, why));
    link->broken |= !ok;
    if (!is_local(box, peer)) {
        send_next(box, peer);
    }
    return ok;
}

bool mailbox_send(mailbox *box, uint32_t peer, mr_bytes message, failure *why)
{
    payload *shared = NULL;
    bool ok = enqueue(box, peer, message, &shared, why);
    release_payload(shared);
    return ok;
}

bool mailbox_broadcast(mailbox *box, mr_bytes message, failure *why)
{
    payload *shared = NULL;
    bool ok = true;
    for (uint32_t peer = 0; peer < box->peers; peer++) {
        if (!comm_rank_is_lost(box->ranks, peer)) {
            ok = enqueue(box, peer, message, &shared, why) && ok;
        }
    }
    release_payload(shared);
    return ok;
}

/* The receiver fetches, so that a message which it is reading stays where it is. */
static bool receive_loopback(mailbox *box)
{
    channel *from = &box->loopback->channels[0];
    byte_queue *to = &box->channels[0].incoming;
    if (queue_rest(&from->outgoing).size == 0) {
        return false;
    }
    for (; from->first_payload != NULL; pop_payload(from)) {
        const payload *body = from->first_payload->body;
        queue_add(to, take_outgoing(from, SIZE_MAX));
        queue_add(to, mr_bytes_of(body->data, body->size));
    }
    queue_add(to, take_outgoing(from, SIZE_MAX));
    note_arrival(box, 0);
    return true;
}

static void on_received(mailbox *box, uint32_t peer, size_t size)
{
    channel *link = &box->channels[peer];
    if (link->payload_awaited > 0) {
        link->incoming.bytes.size += size;
        link->payload_awaited -= size;
    } else {
        uint64_t follows = 0;
        memcpy(&follows, link->receiving, FRAGMENT_HEADER);
        queue_add(&link->incoming,
                  mr_bytes_of(link->receiving + FRAGMENT_HEADER, size - FRAGMENT_HEADER));
        link->payload_awaited = follows;
        buffer_reserve(&link->incoming.bytes, follows);
    }
    box->is_streaming |= size >= FRAGMENT_SIZE || link->payload_awaited > 0;
    note_arrival(box, peer);
    if (!link->incoming.bytes.failed) {
        post_receive(box, peer);
    }
}

static void on_finished(mailbox *box, uint32_t index, const MPI_Status *status, bool failed)
{
    uint32_t peer = index % box->peers;
    int size = 0;
    if (failed) {
        box->channels[peer].broken = true;
    } else if (index != peer) {
        send_next(box, peer);
    } else if (MPI_Get_count(status, MPI_BYTE, &size) == MPI_SUCCESS && size > 0) {
        on_received(box, peer, (size_t)size);
    }
}

static bool test_requests(mailbox *box)
{
    int count = 0;
    int code =
        MPI_Testsome((int)(2 * box->peers), box->requests, &count, box->finished, box->statuses);
    for (int i = 0; (code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS) && i < count; i++) {
        on_finished(box, (uint32_t)box->finished[i], &box->statuses[i],
                    code != MPI_SUCCESS && box->statuses[i].MPI_ERROR != MPI_SUCCESS);
    }
    return count > 0;
}

bool mailbox_poll(mailbox *box)
{
    box->is_streaming = false;
    bool moved = box->loopback != NULL && receive_loopback(box);
    if (box->peers == 1 && is_local(box, 0)) {
        return moved;
    }
    /* A test that finds nothing lets MPI work, but does not look again: so stop at two in a row. */
    for (int tests = 0, misses = 0; tests < MOST_TESTS && misses < 2; tests++) {
        misses = test_requests(box) ? 0 : misses + 1;
        moved |= misses == 0;
    }
    return moved;
}

bool mailbox_is_streaming(const mailbox *box)
{
    return box->is_streaming;
}

bool mailbox_heard_from(mailbox *box, uint32_t peer)
{
    bool heard = box->channels[peer].heard;
    box->channels[peer].heard = false;
    return heard;
}

bool mailbox_receive(mailbox *box, uint32_t *peer, mr_bytes *message)
{
    for (; box->unread_count > 0; box->unread_count--) {
        *peer = box->unread_peers[box->unread_count - 1];
        channel *link = &box->channels[*peer];
        cursor in = cursor_over(queue_rest(&link->incoming));
        *message = cursor_bytes(&in);
        if (!in.failed) {
            link->incoming.taken = link->incoming.bytes.size - in.rest.size;
            return true;
        }
        link->listed = false;
        if (link->payload_awaited == 0) {
            queue_shrink(&link->incoming);
        }
    }
    return false;
}

bool mailbox_is_broken(const mailbox *box, uint32_t peer)
{
    return box->channels[peer].broken;
}

bool mailbox_is_flushed(const mailbox *box, uint32_t peer)
{
    const channel *link = &box->channels[peer];
    return link->broken || (queue_rest(&link->outgoing).size == 0 && link->first_payload == NULL &&
                            box->requests[box->peers + peer] == MPI_REQUEST_NULL);
}
