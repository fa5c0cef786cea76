#include "shuffle/shuffle.h"

#include <limits.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/thread_priority.h"
#include "comm/exchange.h"

#define LEAST_QUOTA (2 * KIB)
/* A full round's messages are of this size, so that one just over half full still has 128 KiB. */
#define WANTED_MESSAGE (256 * KIB)
/* With more ranks than this, even a whole partition is too little to share among them all. */
#define MOST_DIRECT_RANKS 128

/* What two ranks exchange before the data. */
typedef struct size_message {
    uint64_t to_send;
    uint64_t largest; /* from which all work out the same number of rounds */
} size_message;

typedef struct peer_state {
    bool is_reducer;
    map_output_cursor cursor;
    uint64_t to_send;
    uint64_t to_receive;
    uint64_t receive_buffer_offset;
} peer_state;

/* The exchange that is under way, or that ended last. */
typedef enum wave_step {
    STEP_NONE,
    STEP_START,
    STEP_SIZES,
    STEP_ROUND,
    STEP_END
} wave_step;

struct shuffle {
    work_item disk_work;
    bool is_on_disk;
    bool is_prepared; /* for the exchange of `step`, which has not begun */
    executor *threads;
    wave_errors *errors;
    comm *ranks;
    uint32_t size;
    size_t quota;        /* the most that one rank sends another in a round */
    uint32_t row_length; /* see exchange_init */
    peer_state *peers;
    uint64_t *sources; /* bytes from each rank, until they are taken */

    /* MPI's while an exchange runs, and for ever if that is abandoned. */
    exchange all_to_all;
    region sizes;
    region outgoing;
    region incoming; /* for a receive buffer that is not in memory */

    wave_request request;
    wave_step step;
    uint64_t round;
    uint64_t rounds;
};

static bool get_buffers(shuffle *self, failure *why)
{
    return (self->all_to_all.requests != NULL ||
            exchange_init(&self->all_to_all, self->ranks, self->row_length, why)) &&
           region_ensure(&self->sizes, 2 * sizeof(size_message) * self->size, why) &&
           region_ensure(&self->outgoing, self->quota * self->size, why) &&
           region_ensure(&self->incoming, self->quota * self->size, why);
}

/* Between nodes, a rank exchanges with one rank a node, or one for every few nodes. That takes
 * twice as many buffers, so they are half the size where memory is short. */
static void choose_route(shuffle *self, uint64_t memory)
{
    uint64_t round_size = clamp_u64(memory / 16, 2 * MIB, 32 * MIB);
    uint32_t nodes = comm_node_count(self->ranks);
    if (nodes > 1 && self->size > min_u64(round_size / WANTED_MESSAGE, MOST_DIRECT_RANKS)) {
        uint64_t halved = clamp_u64(memory / 32, MIB, 64 * MIB);
        uint64_t most_rows = clamp_u64(halved / WANTED_MESSAGE, 16, MOST_DIRECT_RANKS);
        self->row_length = (uint32_t)(divide_up(self->size, nodes) * divide_up(nodes, most_rows));
        round_size = self->row_length > 1 ? halved : round_size;
    }
    self->quota = clamp_u64(round_size / self->size, LEAST_QUOTA, INT_MAX / 2 / self->size);
}

shuffle *shuffle_new(comm *ranks, executor *threads, uint64_t memory, failure *why)
{
    shuffle *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->ranks = ranks;
    self->threads = threads;
    self->size = comm_size(ranks);
    choose_route(self, memory);
    self->sources = array_new(self->size, sizeof *self->sources, why);
    self->peers = array_new(self->size, sizeof *self->peers, why);
    if (self->sources == NULL || self->peers == NULL || !get_buffers(self, why)) {
        shuffle_free(self);
        return NULL;
    }
    return self;
}

void shuffle_free(shuffle *self)
{
    if (self != NULL) {
        exchange_release(&self->all_to_all);
        region_free(&self->sizes);
        region_free(&self->outgoing);
        region_free(&self->incoming);
        free(self->sources);
        free(self->peers);
        free(self);
    }
}

static size_message *sizes_of(const shuffle *self)
{
    return (size_message *)(void *)self->sizes.data;
}

static bool is_remote(const shuffle *self, uint32_t rank)
{
    return rank != comm_rank(self->ranks) && !comm_rank_is_lost(self->ranks, rank);
}

static void read_assignments(shuffle *self, mr_bytes assignments, failure *why)
{
    memset(self->peers, 0, self->size * sizeof *self->peers);
    for (cursor in = cursor_over(assignments); in.rest.size > 0;) {
        uint32_t rank = cursor_u32(&in);
        uint32_t partition = cursor_u32(&in);
        in.failed |= rank >= self->size;
        if (!cursor_check(&in, "the list of a wave's partitions", why)) {
            break;
        }
        self->peers[rank].is_reducer = true;
        self->peers[rank].cursor.partition = partition;
    }
}

static void prepare_sizes(shuffle *self)
{
    uint64_t largest = 0;
    for (peer_state *peer = self->peers; peer < self->peers + self->size; peer++) {
        if (peer->is_reducer) {
            map_output_measure(self->request.source, peer->cursor.partition, &peer->to_send,
                               &self->errors->sending);
            largest = max_u64(largest, peer->to_send);
        }
    }
    size_message *sent = sizes_of(self);
    size_message *received = sent + self->size;
    exchange *all_to_all = &self->all_to_all;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        sent[rank] = (size_message){self->peers[rank].to_send, largest};
        received[rank] = rank == comm_rank(self->ranks) ? sent[rank] : (size_message){0};
        all_to_all->send.counts[rank] = all_to_all->receive.counts[rank] =
            is_remote(self, rank) ? (int)sizeof *sent : 0;
        all_to_all->send.offsets[rank] = all_to_all->receive.offsets[rank] =
            (int)(rank * sizeof *sent);
    }
    all_to_all->send.data = (char *)sent;
    all_to_all->receive.data = (char *)received;
}

static void plan_rounds(shuffle *self)
{
    const size_message *received = sizes_of(self) + self->size;
    uint64_t total = 0;
    uint64_t largest = 0;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        self->peers[rank].to_receive = received[rank].to_send;
        self->peers[rank].receive_buffer_offset = total;
        total += received[rank].to_send;
        largest = max_u64(largest, received[rank].largest);
    }
    self->round = 0;
    self->rounds = divide_up(largest, self->quota);
    if (self->request.received != NULL) {
        receive_buffer_prepare(self->request.received, total, &self->errors->receiving);
    }
}

/* Each pair's bytes are spread evenly over the rounds, so that no round has small messages. */
static uint64_t sent_before(const shuffle *self, uint64_t total, uint64_t round)
{
    return min_u64(total, round * divide_up(total, self->rounds));
}

static size_t share_of_round(const shuffle *self, uint64_t total)
{
    return sent_before(self, total, self->round + 1) - sent_before(self, total, self->round);
}

static uint64_t place_of_round(const shuffle *self, const peer_state *peer)
{
    return peer->receive_buffer_offset + sent_before(self, peer->to_receive, self->round);
}

static bool receives_in_place(const shuffle *self)
{
    const receive_buffer *received = self->request.received;
    return received != NULL && !received->on_disk && !failure_is_set(&self->errors->receiving);
}

static void prepare_round(shuffle *self)
{
    exchange *all_to_all = &self->all_to_all;
    bool in_place = receives_in_place(self);
    all_to_all->send.data = self->outgoing.data;
    all_to_all->receive.data = in_place ? self->request.received->memory.data : self->incoming.data;
    size_t packed = 0;
    size_t unpacked = 0;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        peer_state *peer = &self->peers[rank];
        size_t sending = share_of_round(self, peer->to_send);
        size_t receiving = share_of_round(self, peer->to_receive);
        size_t place = in_place ? place_of_round(self, peer) : unpacked;
        bool remote = is_remote(self, rank);
        all_to_all->send.counts[rank] = remote ? (int)sending : 0;
        all_to_all->send.offsets[rank] = (int)packed;
        all_to_all->receive.counts[rank] = remote ? (int)receiving : 0;
        all_to_all->receive.offsets[rank] = receiving > 0 ? (int)place : 0;
        /* This rank's own share goes straight to where it would have been received. */
        if (sending > 0 && !failure_is_set(&self->errors->sending)) {
            map_output_read(self->request.source, &peer->cursor,
                            remote ? all_to_all->send.data + packed
                                   : all_to_all->receive.data + place,
                            sending, &self->errors->sending);
        }
        packed += remote ? sending : 0;
        unpacked += receiving;
    }
}

static void end_round(shuffle *self)
{
    receive_buffer *received = self->request.received;
    for (uint32_t rank = 0; received != NULL && received->on_disk && rank < self->size; rank++) {
        const peer_state *peer = &self->peers[rank];
        size_t size = share_of_round(self, peer->to_receive);
        if (size > 0 && !failure_is_set(&self->errors->receiving)) {
            scratch_write_at(&received->file,
                             self->incoming.data + self->all_to_all.receive.offsets[rank], size,
                             place_of_round(self, peer), &self->errors->receiving);
        }
    }
    self->round++;
}

static void end_wave(shuffle *self)
{
    self->step = STEP_NONE;
    map_output_end_reading(self->request.source);
}

bool shuffle_is_on_disk(const shuffle *self)
{
    return self->is_on_disk;
}

/* All that lies between two exchanges. It makes no MPI call, so any thread may do it. */
static void prepare_step(shuffle *self)
{
    if (self->step == STEP_START) {
        prepare_sizes(self);
        self->step = STEP_SIZES;
        return;
    }
    if (self->step == STEP_SIZES) {
        plan_rounds(self);
    } else {
        end_round(self);
    }
    self->step = self->round < self->rounds ? STEP_ROUND : STEP_END;
    if (self->step == STEP_ROUND) {
        prepare_round(self);
    }
}

static void prepare_on_disk(work_item *work)
{
    thread_set_low_latency(true);
    prepare_step((shuffle *)work);
}

static void end_disk_work(work_item *work)
{
    ((shuffle *)work)->is_on_disk = false;
}

static bool step_needs_disk(const shuffle *self)
{
    const receive_buffer *received = self->request.received;
    const size_message *sizes = sizes_of(self) + self->size;
    uint64_t total = 0;
    for (uint32_t rank = 0; self->step != STEP_START && rank < self->size; rank++) {
        total += sizes[rank].to_send;
    }
    return map_output_has_spills(self->request.source) ||
           (received != NULL && total > received->memory_limit);
}

void shuffle_begin(shuffle *self, const wave_request *request, wave_errors *errors)
{
    self->request = *request;
    self->errors = errors;
    self->step = STEP_START;
    self->is_prepared = false;
    map_output_begin_reading(request->source);
    read_assignments(self, request->assignments, &errors->sending);
    get_buffers(self, &errors->network);
}

bool shuffle_is_running(const shuffle *self)
{
    return self->is_on_disk || self->step != STEP_NONE;
}

bool shuffle_advance(shuffle *self)
{
    failure *network = &self->errors->network;
    if (self->is_on_disk || failure_is_set(network)) {
        return false;
    }
    if (!self->is_prepared) {
        bool done = self->step == STEP_START;
        if (!done && (!exchange_test(&self->all_to_all, &done, network) || !done)) {
            return false;
        }
        if (step_needs_disk(self)) {
            self->is_on_disk = self->is_prepared = true;
            self->disk_work = (work_item){.run = prepare_on_disk, .done = end_disk_work};
            executor_submit(self->threads, QUEUE_SHUFFLE, &self->disk_work);
            return false;
        }
        prepare_step(self);
    }
    self->is_prepared = false;
    if (self->step == STEP_END) {
        for (uint32_t rank = 0; rank < self->size; rank++) {
            self->sources[rank] += self->peers[rank].to_receive;
        }
        end_wave(self);
    } else {
        exchange_begin(&self->all_to_all, self->request.wave, network);
    }
    return true;
}

void shuffle_take_sources(shuffle *self, uint32_t groups, buffer *out)
{
    groups = (uint32_t)min_u64(groups, self->size);
    size_t start = out->size;
    bool any = false;
    for (uint64_t group = 0, rank = 0; group < groups; group++) {
        uint64_t bytes = 0;
        for (; rank * groups / self->size == group; rank++) {
            bytes += self->sources[rank];
            self->sources[rank] = 0;
        }
        buffer_put_u64(out, bytes);
        any |= bytes > 0;
    }
    out->size = any ? out->size : start;
}

void shuffle_abandon(shuffle *self)
{
    exchange_abandon(&self->all_to_all);
    /* A survivor that has yet to hear of the loss may still read these two. */
    self->sizes = self->outgoing = (region){0};
    region_abandon(&self->incoming);
    if (self->request.received != NULL) {
        region_abandon(&self->request.received->memory);
    }
    end_wave(self);
}
