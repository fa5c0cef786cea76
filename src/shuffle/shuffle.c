#include "shuffle/shuffle.h"

#include <limits.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/thread_priority.h"
#include "comm/exchange.h"

#define LEAST_QUOTA (4 * KIB)

/* What two ranks tell each other before the data. */
typedef struct size_note {
    uint64_t for_you;
    uint64_t my_largest; /* from which all work out the same number of rounds */
} size_note;

typedef struct peer_state {
    bool is_fed;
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
    wave_errors *trouble;
    comm *ranks;
    uint32_t size;
    size_t quota; /* the most that one rank sends another in a round */
    peer_state *peers;

    /* MPI's while an exchange runs, and for ever if that is abandoned. */
    exchange swap;
    region notes;
    region outgoing;
    region incoming; /* for a receive buffer that is not in memory */

    wave_request request;
    wave_step step;
    uint64_t round;
    uint64_t rounds;
};

static bool get_buffers(shuffle *mover, failure *why)
{
    return (mover->swap.requests != NULL || exchange_init(&mover->swap, mover->ranks, why)) &&
           region_ensure(&mover->notes, 2 * sizeof(size_note) * mover->size, why) &&
           region_ensure(&mover->outgoing, mover->quota * mover->size, why) &&
           region_ensure(&mover->incoming, mover->quota * mover->size, why);
}

shuffle *shuffle_new(comm *ranks, executor *threads, size_t round_size, failure *why)
{
    shuffle *mover = array_new(1, sizeof *mover, why);
    if (mover == NULL) {
        return NULL;
    }
    mover->ranks = ranks;
    mover->threads = threads;
    mover->size = comm_size(ranks);
    mover->quota = clamp_u64(round_size / mover->size, LEAST_QUOTA, INT_MAX / mover->size);
    mover->peers = array_new(mover->size, sizeof *mover->peers, why);
    if (mover->peers == NULL || !get_buffers(mover, why)) {
        shuffle_free(mover);
        return NULL;
    }
    return mover;
}

void shuffle_free(shuffle *mover)
{
    if (mover != NULL) {
        exchange_release(&mover->swap);
        region_free(&mover->notes);
        region_free(&mover->outgoing);
        region_free(&mover->incoming);
        free(mover->peers);
        free(mover);
    }
}

static size_note *notes_of(const shuffle *mover)
{
    return (size_note *)(void *)mover->notes.data;
}

static bool is_remote(const shuffle *mover, uint32_t rank)
{
    return rank != comm_rank(mover->ranks) && !comm_rank_is_lost(mover->ranks, rank);
}

static void read_feeds(shuffle *mover, mr_bytes feeds, failure *why)
{
    memset(mover->peers, 0, mover->size * sizeof *mover->peers);
    for (cursor in = cursor_over(feeds); in.rest.size > 0;) {
        uint32_t rank = cursor_u32(&in);
        uint32_t partition = cursor_u32(&in);
        in.failed |= rank >= mover->size;
        if (!cursor_check(&in, "the list of a wave's partitions", why)) {
            break;
        }
        mover->peers[rank].is_fed = true;
        mover->peers[rank].cursor.partition = partition;
    }
}

static void prepare_sizes(shuffle *mover, wave_errors *trouble)
{
    uint64_t largest = 0;
    for (peer_state *peer = mover->peers; peer < mover->peers + mover->size; peer++) {
        if (peer->is_fed) {
            map_output_measure(mover->request.source, peer->cursor.partition, &peer->to_send,
                               &trouble->sending);
            largest = max_u64(largest, peer->to_send);
        }
    }
    size_note *sent = notes_of(mover);
    size_note *received = sent + mover->size;
    exchange *swap = &mover->swap;
    for (uint32_t rank = 0; rank < mover->size; rank++) {
        sent[rank] = (size_note){mover->peers[rank].to_send, largest};
        received[rank] = rank == comm_rank(mover->ranks) ? sent[rank] : (size_note){0};
        swap->send.counts[rank] = swap->receive.counts[rank] =
            is_remote(mover, rank) ? (int)sizeof *sent : 0;
        swap->send.offsets[rank] = swap->receive.offsets[rank] = (int)(rank * sizeof *sent);
    }
    swap->send.data = (char *)sent;
    swap->receive.data = (char *)received;
}

static void plan_rounds(shuffle *mover, wave_errors *trouble)
{
    const size_note *received = notes_of(mover) + mover->size;
    uint64_t total = 0;
    uint64_t largest = 0;
    for (uint32_t rank = 0; rank < mover->size; rank++) {
        mover->peers[rank].to_receive = received[rank].for_you;
        mover->peers[rank].receive_buffer_offset = total;
        total += received[rank].for_you;
        largest = max_u64(largest, received[rank].my_largest);
    }
    mover->round = 0;
    mover->rounds = divide_up(largest, mover->quota);
    if (mover->request.box != NULL) {
        receive_buffer_prepare(mover->request.box, total, &trouble->receiving);
    }
}

static size_t share_of_round(const shuffle *mover, uint64_t total)
{
    uint64_t done = mover->round * mover->quota;
    return total > done ? min_u64(total - done, mover->quota) : 0;
}

static bool receives_in_place(const shuffle *mover, const wave_errors *trouble)
{
    const receive_buffer *box = mover->request.box;
    return box != NULL && !box->on_disk && !failure_is_set(&trouble->receiving);
}

static void prepare_round(shuffle *mover, wave_errors *trouble)
{
    exchange *swap = &mover->swap;
    bool in_place = receives_in_place(mover, trouble);
    swap->send.data = mover->outgoing.data;
    swap->receive.data = in_place ? mover->request.box->memory.data : mover->incoming.data;
    size_t packed = 0;
    size_t unpacked = 0;
    for (uint32_t rank = 0; rank < mover->size; rank++) {
        peer_state *peer = &mover->peers[rank];
        size_t sending = share_of_round(mover, peer->to_send);
        size_t receiving = share_of_round(mover, peer->to_receive);
        size_t place =
            in_place ? peer->receive_buffer_offset + mover->round * mover->quota : unpacked;
        bool remote = is_remote(mover, rank);
        swap->send.counts[rank] = remote ? (int)sending : 0;
        swap->send.offsets[rank] = (int)packed;
        swap->receive.counts[rank] = remote ? (int)receiving : 0;
        swap->receive.offsets[rank] = receiving > 0 ? (int)place : 0;
        /* This rank's own share goes straight to where it would have been received. */
        if (sending > 0 && !failure_is_set(&trouble->sending)) {
            map_output_read(mover->request.source, &peer->cursor,
                            remote ? swap->send.data + packed : swap->receive.data + place, sending,
                            &trouble->sending);
        }
        packed += remote ? sending : 0;
        unpacked += receiving;
    }
}

static void end_round(shuffle *mover, wave_errors *trouble)
{
    receive_buffer *box = mover->request.box;
    for (uint32_t rank = 0; box != NULL && box->on_disk && rank < mover->size; rank++) {
        const peer_state *peer = &mover->peers[rank];
        size_t size = share_of_round(mover, peer->to_receive);
        if (size > 0 && !failure_is_set(&trouble->receiving)) {
            scratch_write_at(&box->file, mover->incoming.data + mover->swap.receive.offsets[rank],
                             size, peer->receive_buffer_offset + mover->round * mover->quota,
                             &trouble->receiving);
        }
    }
    mover->round++;
}

static void end_wave(shuffle *mover)
{
    mover->step = STEP_NONE;
    map_output_end_reading(mover->request.source);
}

bool shuffle_is_on_disk(const shuffle *mover)
{
    return mover->is_on_disk;
}

/* All that lies between two exchanges. It makes no MPI call, so any thread may do it. */
static void prepare_step(shuffle *mover)
{
    wave_errors *trouble = mover->trouble;
    if (mover->step == STEP_START) {
        prepare_sizes(mover, trouble);
        mover->step = STEP_SIZES;
        return;
    }
    if (mover->step == STEP_SIZES) {
        plan_rounds(mover, trouble);
    } else {
        end_round(mover, trouble);
    }
    mover->step = mover->round < mover->rounds ? STEP_ROUND : STEP_END;
    if (mover->step == STEP_ROUND) {
        prepare_round(mover, trouble);
    }
}

static void prepare_on_disk(work_item *work)
{
    thread_set_low_latency(true);
    prepare_step((shuffle *)work);
}

static void leave_disk(work_item *work)
{
    ((shuffle *)work)->is_on_disk = false;
}

static bool step_needs_disk(const shuffle *mover)
{
    const receive_buffer *box = mover->request.box;
    uint64_t total = 0;
    if (box != NULL && mover->step != STEP_START) {
        const size_note *received = notes_of(mover) + mover->size;
        for (uint32_t rank = 0; rank < mover->size; rank++) {
            total += received[rank].for_you;
        }
    }
    return map_output_has_spills(mover->request.source) ||
           (box != NULL && total > box->memory_limit);
}

void shuffle_begin(shuffle *mover, const wave_request *request, wave_errors *trouble)
{
    mover->request = *request;
    mover->trouble = trouble;
    mover->step = STEP_START;
    mover->is_prepared = false;
    map_output_begin_reading(request->source);
    read_feeds(mover, request->feeds, &trouble->sending);
    get_buffers(mover, &trouble->network);
}

bool shuffle_is_running(const shuffle *mover)
{
    return mover->is_on_disk || mover->step != STEP_NONE;
}

bool shuffle_advance(shuffle *mover)
{
    failure *network = &mover->trouble->network;
    if (mover->is_on_disk || failure_is_set(network)) {
        return false;
    }
    if (!mover->is_prepared) {
        bool done = mover->step == STEP_START;
        if (!done && (!exchange_test(&mover->swap, &done, network) || !done)) {
            return false;
        }
        if (step_needs_disk(mover)) {
            mover->is_on_disk = mover->is_prepared = true;
            mover->disk_work = (work_item){.run = prepare_on_disk, .done = leave_disk};
            executor_submit(mover->threads, QUEUE_SHUFFLE, &mover->disk_work);
            return false;
        }
        prepare_step(mover);
    }
    mover->is_prepared = false;
    if (mover->step == STEP_END) {
        end_wave(mover);
    } else {
        exchange_begin(&mover->swap, mover->request.wave, network);
    }
    return true;
}

void shuffle_encode_sources(const shuffle *mover, buffer *out)
{
    for (uint32_t rank = 0; rank < mover->size; rank++) {
        buffer_put_u64(out, mover->peers[rank].to_receive);
    }
}

void shuffle_abandon(shuffle *mover)
{
    exchange_abandon(&mover->swap);
    /* A survivor that has yet to hear of the loss may still read these two. */
    mover->notes = mover->outgoing = (region){0};
    region_abandon(&mover->incoming);
    if (mover->request.box != NULL) {
        region_abandon(&mover->request.box->memory);
    }
    end_wave(mover);
}
