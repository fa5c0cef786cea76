#include "comm/mailbox.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/varint.h"
#include "comm/internal.h"

enum {
    /* Below every transport's eager limit: a fragment arrives without its sender's further help. */
    FRAGMENT_SIZE = 3072,
    MOST_SWEEPS = 64
};

/* Bytes in the order they were added; those before `taken` are done with. */
typedef struct byte_queue {
    buffer bytes;
    size_t taken;
} byte_queue;

/* The stream of size-prefixed messages to and from one peer. */
typedef struct channel {
    byte_queue outgoing;
    byte_queue incoming;
    bool broken;
    bool listed; /* among the peers with something to read */
    char sending[FRAGMENT_SIZE];
    char receiving[FRAGMENT_SIZE];
} channel;

struct mailbox {
    comm *ranks;
    int send_tag;
    int receive_tag;
    mailbox *twin; /* on rank 0, the other mailbox */
    uint32_t peers;
    channel *channels;
    /* One receive a peer, since one for any source fails for good once any rank has died. Then one
     * send a peer. */
    MPI_Request *requests;
    int *finished;
    MPI_Status *statuses;
    uint32_t *unread_peers;
    uint32_t unread_count;
};

static bool is_local(const mailbox *box, uint32_t peer)
{
    return peer == box->ranks->rank;
}

static void post_receive(mailbox *box, uint32_t peer)
{
    channel *line = &box->channels[peer];
    line->broken |= MPI_Irecv(line->receiving, FRAGMENT_SIZE, MPI_BYTE, (int)peer, box->receive_tag,
                              box->ranks->mpi, &box->requests[peer]) != MPI_SUCCESS;
}

static mailbox *make(comm *ranks, uint32_t peers, int send_tag, int receive_tag, failure *why)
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
    return make(ranks, 1, TAG_UP, TAG_DOWN, why);
}

mailbox *mailbox_for_master(comm *ranks, mailbox *local, failure *why)
{
    mailbox *box = make(ranks, ranks->size, TAG_DOWN, TAG_UP, why);
    if (box != NULL) {
        box->twin = local;
        local->twin = box;
    }
    return box;
}

/* Returns whether MPI is done with the request's buffer. A send that was freed and then fails
 * would abort the job. */
static bool withdraw(MPI_Request *request, bool is_receive)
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

void mailbox_free(mailbox *box)
{
    if (box == NULL) {
        return;
    }
    bool channels_are_free = true;
    for (uint32_t peer = 0; peer < box->peers; peer++) {
        channels_are_free = withdraw(&box->requests[peer], true) && channels_are_free;
        channels_are_free = withdraw(&box->requests[box->peers + peer], false) && channels_are_free;
        buffer_free(&box->channels[peer].outgoing.bytes);
        buffer_free(&box->channels[peer].incoming.bytes);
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

static void take_in(mailbox *box, uint32_t peer, mr_bytes bytes)
{
    channel *line = &box->channels[peer];
    queue_add(&line->incoming, bytes);
    line->broken |= line->incoming.bytes.failed;
    if (!line->listed) {
        line->listed = true;
        box->unread_peers[box->unread_count++] = peer;
    }
}

static void send_fragment(mailbox *box, uint32_t peer)
{
    channel *line = &box->channels[peer];
    MPI_Request *request = &box->requests[box->peers + peer];
    mr_bytes rest = queue_rest(&line->outgoing);
    if (rest.size == 0 || line->broken || *request != MPI_REQUEST_NULL) {
        return;
    }
    size_t size = min_u64(rest.size, FRAGMENT_SIZE);
    memcpy(line->sending, rest.data, size);
    line->outgoing.taken += size;
    line->broken = MPI_Isend(line->sending, (int)size, MPI_BYTE, (int)peer, box->send_tag,
                             box->ranks->mpi, request) != MPI_SUCCESS;
}

bool mailbox_send(mailbox *box, uint32_t peer, mr_bytes message, failure *why)
{
    channel *line = &box->channels[peer];
    char size[VARINT_MAX_SIZE];
    queue_add(&line->outgoing,
              mr_bytes_of(size, (size_t)(varint_write(size, message.size) - size)));
    queue_add(&line->outgoing, message);
    line->broken |= line->outgoing.bytes.failed;
    if (!is_local(box, peer)) {
        send_fragment(box, peer);
    }
    return buffer_check(&line->outgoing.bytes, why);
}

/* The receiver fetches, so that a message which it is reading stays where it is. */
static bool fetch_from_twin(mailbox *box)
{
    byte_queue *sent = &box->twin->channels[0].outgoing;
    mr_bytes rest = queue_rest(sent);
    if (rest.size > 0) {
        take_in(box, 0, rest);
        sent->taken += rest.size;
    }
    return rest.size > 0;
}

static void on_finished(mailbox *box, uint32_t index, const MPI_Status *status, bool failed)
{
    uint32_t peer = index % box->peers;
    channel *line = &box->channels[peer];
    int size = 0;
    if (failed) {
        line->broken = true;
    } else if (index != peer) {
        send_fragment(box, peer);
    } else if (MPI_Get_count(status, MPI_BYTE, &size) == MPI_SUCCESS && size >= 0) {
        take_in(box, peer, mr_bytes_of(line->receiving, (size_t)size));
        post_receive(box, peer);
    }
}

static bool sweep(mailbox *box)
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
    bool moved = box->twin != NULL && fetch_from_twin(box);
    if (box->peers == 1 && is_local(box, 0)) {
        return moved;
    }
    /* A test that finds nothing lets MPI work, but does not look again: so stop at two in a row. */
    for (int sweeps = 0, misses = 0; sweeps < MOST_SWEEPS && misses < 2; sweeps++) {
        misses = sweep(box) ? 0 : misses + 1;
        moved |= misses == 0;
    }
    return moved;
}

bool mailbox_receive(mailbox *box, uint32_t *peer, mr_bytes *message)
{
    for (; box->unread_count > 0; box->unread_count--) {
        *peer = box->unread_peers[box->unread_count - 1];
        channel *line = &box->channels[*peer];
        cursor in = cursor_over(queue_rest(&line->incoming));
        *message = cursor_bytes(&in);
        if (!in.failed) {
            line->incoming.taken = line->incoming.bytes.size - in.rest.size;
            return true;
        }
        line->listed = false;
    }
    return false;
}

bool mailbox_is_broken(const mailbox *box, uint32_t peer)
{
    return box->channels[peer].broken;
}

bool mailbox_is_flushed(const mailbox *box, uint32_t peer)
{
    const channel *line = &box->channels[peer];
    return line->broken || (queue_rest(&line->outgoing).size == 0 &&
                            box->requests[box->peers + peer] == MPI_REQUEST_NULL);
}
