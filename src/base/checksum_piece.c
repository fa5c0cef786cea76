#include "base/checksum_piece.h"

/* For the default secret and the members of the state. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/array.h"
#include "base/copy.h"

enum {
    BLOCK = 1024,
    STRIPE = CHECKSUM_LANES * sizeof(uint64_t),
    /* The last block is not scrambled, and the last stripe is read twice. */
    HELD_BACK = STRIPE,
    STEP_BLOCKS = 8
};

struct checksum_piece {
    checksum_sink sink;
    size_t head; /* bytes before the first whole block, until they are given */
    size_t size;
    char bytes[STEP_BLOCKS * BLOCK + HELD_BACK];
};

static uint64_t word_at(const void *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)bytes + index * sizeof word, sizeof word);
    return word;
}

static void sum_block(const char *block, uint64_t sums[CHECKSUM_LANES])
{
    for (size_t lane = 0; lane < CHECKSUM_LANES; lane += 2) {
        uint64_t products[2] = {0};
        uint64_t words[2] = {0};
        for (size_t stripe = 0; stripe < BLOCK / STRIPE; stripe++) {
            for (size_t i = 0; i < 2; i++) {
                uint64_t word = word_at(block, stripe * CHECKSUM_LANES + lane + i);
                uint64_t keyed = word ^ word_at(XXH3_kSecret, stripe + lane + i);
                products[i] += (keyed & UINT32_MAX) * (keyed >> 32);
                words[i] += word;
            }
        }
        sums[lane] = products[0] + words[1];
        sums[lane + 1] = products[1] + words[0];
    }
}

bool checksum_divert(checksum *sum, uint64_t position, checksum_sink sink, failure *why)
{
    sum->piece = array_new(1, sizeof *sum->piece, why);
    if (sum->piece != NULL) {
        sum->piece->sink = sink;
        sum->piece->head = -position % BLOCK;
    }
    return sum->piece != NULL;
}

static void give(const checksum_piece *piece, unsigned kind, const void *data, size_t size)
{
    if (size > 0) {
        piece->sink.take(piece->sink.context, kind, piece->sink.number, mr_bytes_of(data, size));
    }
}

static __attribute__((noinline)) void add_overflowing(checksum_piece *piece, const char *data,
                                                      size_t size)
{
    for (size_t room; size > (room = sizeof piece->bytes - piece->size); size -= room) {
        memcpy(piece->bytes + piece->size, data, room);
        data += room;
        uint64_t sums[STEP_BLOCKS][CHECKSUM_LANES];
        size_t blocks = STEP_BLOCKS - (piece->head > 0);
        for (size_t i = 0; i < blocks; i++) {
            sum_block(piece->bytes + piece->head + i * BLOCK, sums[i]);
        }
        give(piece, CHECKSUM_BYTES, piece->bytes, piece->head);
        give(piece, CHECKSUM_BLOCK_SUMS, sums, blocks * STRIPE);
        size_t used = piece->head + blocks * BLOCK;
        piece->size = sizeof piece->bytes - used;
        piece->head = 0;
        memmove(piece->bytes, piece->bytes + used, piece->size);
    }
    memcpy(piece->bytes + piece->size, data, size);
    piece->size += size;
}

void checksum_piece_add(checksum_piece *piece, const char *data, size_t size)
{
    size_t used = piece->size;
    if (size > sizeof piece->bytes - used) {
        add_overflowing(piece, data, size);
        return;
    }
    piece->size = used + size;
    copy_field(piece->bytes + used, data, size);
}

void checksum_piece_end(checksum *sum)
{
    give(sum->piece, CHECKSUM_BYTES, sum->piece->bytes, sum->piece->size);
    sum->piece->size = 0;
}

static void add_block(checksum_whole *whole, const void *sums)
{
    if (whole->blocks++ == 0) {
        XXH3_state_t fresh;
        XXH3_64bits_reset(memset(&fresh, 0, sizeof fresh));
        memcpy(whole->lanes, fresh.acc, sizeof whole->lanes);
    }
    for (size_t lane = 0; lane < CHECKSUM_LANES; lane++) {
        uint64_t value = whole->lanes[lane] + word_at(sums, lane);
        uint64_t key = word_at(XXH3_kSecret + sizeof XXH3_kSecret - STRIPE, lane);
        whole->lanes[lane] = (value ^ value >> 47 ^ key) * XXH_PRIME32_1;
    }
}

bool checksum_whole_add(checksum_whole *whole, unsigned kind, mr_bytes entry)
{
    buffer *pending = &whole->pending;
    if (kind == CHECKSUM_BYTES || pending->failed) {
        buffer_append(pending, entry.data, entry.size);
        return true;
    }
    if (kind != CHECKSUM_BLOCK_SUMS || pending->size % BLOCK != 0 || entry.size % STRIPE != 0) {
        return false;
    }
    for (size_t at = 0; at < pending->size; at += BLOCK) {
        uint64_t sums[CHECKSUM_LANES];
        sum_block(pending->data + at, sums);
        add_block(whole, sums);
    }
    pending->size = 0;
    for (size_t at = 0; at < entry.size; at += STRIPE) {
        add_block(whole, entry.data + at);
    }
    return true;
}

uint64_t checksum_whole_end(checksum_whole *whole)
{
    XXH3_state_t state;
    XXH3_64bits_reset(memset(&state, 0, sizeof state));
    if (whole->blocks > 0) {
        memcpy(state.acc, whole->lanes, sizeof whole->lanes);
        state.totalLen = whole->blocks * BLOCK;
    }
    mr_bytes rest = buffer_bytes(&whole->pending);
    XXH3_64bits_update(&state, rest.data, rest.size);
    buffer_free(&whole->pending);
    return XXH3_64bits_digest(&state);
}
