/* Between two ranks runs a stream of size-prefixed messages. Small ones are packed into fragments.
 * A large one is a payload: the fragment before it announces its size, and it then travels in
 * chunks, straight from the sender's copy. MPI is given only regions, as comm/internal.h explains.
 */
#include "comm/channels.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/region.h"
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

struct payload {
    region memory; /* which holds it, unless it is small enough to go in fragments */
    size_t references;
    size_t size;
    char data[];
};

typedef struct queued_payload {
    payload *body;
    uint64_t position; /* how many bytes of `outgoing`, ever, go before it */
    struct queued_payload *next;
} queued_payload;

typedef struct channel {
    uint32_t rank;
    byte_queue outgoing;
    uint64_t outgoing_sent;
    queued_payload *first_payload;
    queued_payload *last_payload;
    bool payload_is_announced;
    size_t payload_sent;

    byte_queue incoming;
    size_t payload_awaited;
    region chunk; /* where MPI writes while any is awaited */
    bool heard;
    bool broken;
    bool listed; /* among the peers with something to read */
    char sending[FRAGMENT_SIZE];
    char receiving[FRAGMENT_SIZE];
} channel;

struct channel_set {
    comm *ranks;
    int send_tag;
    int receive_tag;
    channel_set *loopback; /* on rank 0, the other end of the channel to itself */
    uint32_t peers;
    region memory;
    channel *channels; /* in `memory` */
    /* One receive a peer, since one for any source fails for good once any rank has died. Then one
     * send a peer. */
    MPI_Request *requests;
    int *finished;
    MPI_Status *statuses;
    uint32_t *unread_peers;
    uint32_t unread_count;
    bool is_streaming;
};

static bool is_local(const channel_set *set, uint32_t peer)
{
    return set->channels[peer].rank == set->ranks->rank;
}

static void post_receive(channel_set *set, uint32_t peer)
{
    channel *link = &set->channels[peer];
    bool in_payload = link->payload_awaited > 0;
    link->broken |=
        MPI_Irecv(in_payload ? link->chunk.data : link->receiving,
                  in_payload ? (int)min_u64(link->payload_awaited, CHUNK_SIZE) : FRAGMENT_SIZE,
                  MPI_BYTE, (int)link->rank, set->receive_tag, set->ranks->mpi,
                  &set->requests[peer]) != MPI_SUCCESS;
}

channel_set *channels_new(comm *ranks, const uint32_t *peer_ranks, uint32_t peers, int send_tag,
                          int receive_tag, failure *why)
{
    channel_set *set = array_new(1, sizeof *set, why);
    if (set == NULL) {
        return NULL;
    }
    *set = (channel_set){.ranks = ranks,
                         .send_tag = send_tag,
                         .receive_tag = receive_tag,
                         .requests = array_new(2 * (size_t)peers, sizeof(MPI_Request), why),
                         .finished = array_new(2 * (size_t)peers, sizeof(int), why),
                         .statuses = array_new(2 * (size_t)peers, sizeof(MPI_Status), why),
                         .unread_peers = array_new(peers, sizeof(uint32_t), why)};
    region memory = {0};
    bool has_memory = region_ensure(&memory, peers * sizeof(channel), why);
    set->memory = memory;
    if (!has_memory || set->requests == NULL || set->finished == NULL || set->statuses == NULL ||
        set->unread_peers == NULL) {
        channels_free(set);
        return NULL;
    }
    set->channels = (channel *)(void *)set->memory.data;
    set->peers = peers;
    for (uint32_t peer = 0; peer < peers; peer++) {
        set->channels[peer].rank = peer_ranks != NULL ? peer_ranks[peer] : peer;
        set->requests[peer] = set->requests[peers + peer] = MPI_REQUEST_NULL;
        if (!is_local(set, peer)) {
            post_receive(set, peer);
        }
    }
    return set;
}

void channels_loop_back(channel_set *first, channel_set *second)
{
    first->loopback = second;
    second->loopback = first;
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

payload *payload_new(mr_bytes head, mr_bytes rest, failure *why)
{
    size_t size = head.size + rest.size;
    region memory = {0};
    payload *body = NULL;
    if (size <= FRAGMENT_ROOM) {
        body = array_new(1, sizeof *body + size, why);
    } else if (region_ensure(&memory, sizeof *body + size, why)) {
        body = (payload *)(void *)memory.data;
    }
    if (body != NULL) {
        *body = (payload){.memory = memory, .references = 1, .size = size};
        memcpy(body->data, head.data, head.size);
        memcpy(body->data + head.size, rest.data, rest.size);
    }
    return body;
}

mr_bytes payload_bytes(const payload *body)
{
    return mr_bytes_of(body->data, body->size);
}

void payload_release(payload *body)
{
    if (body == NULL || --body->references > 0) {
        return;
    }
    region memory = body->memory;
    if (memory.data == NULL) {
        free(body);
    }
    region_free(&memory);
}

static void pop_payload(channel *link)
{
    queued_payload *first = link->first_payload;
    link->first_payload = first->next;
    link->payload_is_announced = false;
    link->payload_sent = 0;
    payload_release(first->body);
    free(first);
}

/* Returns whether MPI is done with the channel. What it may still use is not freed. */
static bool close_channel(channel_set *set, uint32_t peer)
{
    channel *link = &set->channels[peer];
    bool received = cancel_request(&set->requests[peer], true);
    bool sent = cancel_request(&set->requests[set->peers + peer], false);
    if (received) {
        region_free(&link->chunk);
    }
    buffer_free(&link->incoming.bytes);
    while (sent && link->first_payload != NULL) {
        pop_payload(link);
    }
    buffer_free(&link->outgoing.bytes);
    return received && sent;
}

void channels_free(channel_set *set)
{
    if (set == NULL) {
        return;
    }
    bool channels_are_free = true;
    for (uint32_t peer = 0; peer < set->peers; peer++) {
        channels_are_free = close_channel(set, peer) && channels_are_free;
    }
    if (channels_are_free) {
        region_free(&set->memory);
    }
    free(set->requests);
    free(set->finished);
    free(set->statuses);
    free(set->unread_peers);
    free(set);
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

static void note_arrival(channel_set *set, uint32_t peer)
{
    channel *link = &set->channels[peer];
    link->broken |= link->incoming.bytes.failed;
    link->heard = true;
    if (!link->listed) {
        link->listed = true;
        set->unread_peers[set->unread_count++] = peer;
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

static void send_next(channel_set *set, uint32_t peer)
{
    channel *link = &set->channels[peer];
    MPI_Request *request = &set->requests[set->peers + peer];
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
    set->is_streaming |= next.size >= FRAGMENT_SIZE;
    link->broken = MPI_Isend(next.data, (int)next.size, MPI_BYTE, (int)link->rank, set->send_tag,
                             set->ranks->mpi, request) != MPI_SUCCESS;
}

static bool queue_payload(channel *link, mr_bytes message, payload **shared, failure *why)
{
    if (*shared == NULL && (*shared = payload_new(mr_string(""), message, why)) == NULL) {
        return false;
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
static bool enqueue(channel_set *set, uint32_t peer, mr_bytes message, payload **shared,
                    failure *why)
{
    channel *link = &set->channels[peer];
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
    if (!is_local(set, peer)) {
        send_next(set, peer);
    }
    return ok;
}

bool channels_send(channel_set *set, uint32_t peer, mr_bytes message, failure *why)
{
    payload *shared = NULL;
    bool ok = enqueue(set, peer, message, &shared, why);
    payload_release(shared);
    return ok;
}

bool channels_send_payload(channel_set *set, uint32_t peer, payload *body, failure *why)
{
    return enqueue(set, peer, payload_bytes(body), &body, why);
}

/* The receiver fetches, so that a message which it is reading stays where it is. */
static bool receive_loopback(channel_set *set)
{
    channel *from = &set->loopback->channels[0];
    byte_queue *to = &set->channels[0].incoming;
    if (queue_rest(&from->outgoing).size == 0) {
        return false;
    }
    for (; from->first_payload != NULL; pop_payload(from)) {
        const payload *body = from->first_payload->body;
        queue_add(to, take_outgoing(from, SIZE_MAX));
        queue_add(to, mr_bytes_of(body->data, body->size));
    }
    queue_add(to, take_outgoing(from, SIZE_MAX));
    note_arrival(set, 0);
    return true;
}

static void on_received(channel_set *set, uint32_t peer, size_t size)
{
    channel *link = &set->channels[peer];
    if (link->payload_awaited > 0) {
        buffer_append(&link->incoming.bytes, link->chunk.data, size);
        link->payload_awaited -= size;
    } else {
        uint64_t follows = 0;
        memcpy(&follows, link->receiving, FRAGMENT_HEADER);
        queue_add(&link->incoming,
                  mr_bytes_of(link->receiving + FRAGMENT_HEADER, size - FRAGMENT_HEADER));
        link->payload_awaited = follows;
        buffer_reserve(&link->incoming.bytes, follows);
    }
    if (link->payload_awaited == 0) {
        region_free(&link->chunk);
    } else if (!region_ensure(&link->chunk, min_u64(link->payload_awaited, CHUNK_SIZE),
                              &(failure){0})) {
        link->incoming.bytes.failed = true;
    }
    set->is_streaming |= size >= FRAGMENT_SIZE || link->payload_awaited > 0;
    note_arrival(set, peer);
    if (!link->incoming.bytes.failed) {
        post_receive(set, peer);
    }
}

static void on_finished(channel_set *set, uint32_t index, const MPI_Status *status, bool failed)
{
    uint32_t peer = index % set->peers;
    int size = 0;
    if (failed) {
        set->channels[peer].broken = true;
    } else if (index != peer) {
        send_next(set, peer);
    } else if (MPI_Get_count(status, MPI_BYTE, &size) == MPI_SUCCESS && size > 0) {
        on_received(set, peer, (size_t)size);
    }
}

static bool test_requests(channel_set *set)
{
    int count = 0;
    int code =
        MPI_Testsome((int)(2 * set->peers), set->requests, &count, set->finished, set->statuses);
    for (int i = 0; (code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS) && i < count; i++) {
        on_finished(set, (uint32_t)set->finished[i], &set->statuses[i],
                    code != MPI_SUCCESS && set->statuses[i].MPI_ERROR != MPI_SUCCESS);
    }
    return count > 0;
}

bool channels_poll(channel_set *set)
{
    set->is_streaming = false;
    bool moved = set->loopback != NULL && receive_loopback(set);
    if (set->peers == 1 && is_local(set, 0)) {
        return moved;
    }
    /* A test that finds nothing lets MPI work, but does not look again: so stop at two in a row. */
    for (int tests = 0, misses = 0; tests < MOST_TESTS && misses < 2; tests++) {
        misses = test_requests(set) ? 0 : misses + 1;
        moved |= misses == 0;
    }
    return moved;
}

bool channels_is_streaming(const channel_set *set)
{
    return set->is_streaming;
}

bool channels_heard_from(channel_set *set, uint32_t peer)
{
    bool heard = set->channels[peer].heard;
    set->channels[peer].heard = false;
    return heard;
}

bool channels_receive(channel_set *set, uint32_t *peer, mr_bytes *message)
{
    for (; set->unread_count > 0; set->unread_count--) {
        *peer = set->unread_peers[set->unread_count - 1];
        channel *link = &set->channels[*peer];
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

bool channels_is_broken(const channel_set *set, uint32_t peer)
{
    return set->channels[peer].broken;
}

bool channels_is_flushed(const channel_set *set, uint32_t peer)
{
    const channel *link = &set->channels[peer];
    return link->broken || (queue_rest(&link->outgoing).size == 0 && link->first_payload == NULL &&
                            set->requests[set->peers + peer] == MPI_REQUEST_NULL);
}
