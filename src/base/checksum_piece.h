/* One XXH3 checksum of bytes that lie in pieces with several processes.
 *
 * XXH3 adds a sum of each 1 KiB block to its state, and then scrambles the state. The sums depend
 * on nothing else, so each piece gives its own, and only the scrambling is done in order. */
#ifndef BASE_CHECKSUM_PIECE_H
#define BASE_CHECKSUM_PIECE_H

#include "base/buffer.h"
#include "base/hash.h"

enum {
    CHECKSUM_BYTES, /* from the ends of a piece */
    CHECKSUM_BLOCK_SUMS,
    CHECKSUM_ENTRY_KINDS,
    CHECKSUM_LANES = 8
};

typedef struct checksum_sink {
    void (*take)(void *context, unsigned kind, uint64_t number, mr_bytes entry);
    void *context;
    uint64_t number;
} checksum_sink;

typedef struct checksum_piece checksum_piece;

struct checksum {
    void *state;           /* the library's */
    checksum_piece *piece; /* or NULL */
};

/* From now on `sum` has no value, and takes the bytes from `position` on for the sink. */
bool checksum_divert(checksum *sum, uint64_t position, checksum_sink sink, failure *why);
void checksum_piece_add(checksum_piece *piece, const char *data, size_t size);

/* Gives the sink the rest. */
void checksum_piece_end(checksum *sum);

/* Starts zeroed. */
typedef struct checksum_whole {
    uint64_t lanes[CHECKSUM_LANES];
    uint64_t blocks;
    buffer pending;
} checksum_whole;

/* Takes the entries of all pieces, in order. False for one that cannot come next. */
bool checksum_whole_add(checksum_whole *whole, unsigned kind, mr_bytes entry);

/* Gives hash_bytes with seed 0 unless `pending` has failed, and frees the rest. */
uint64_t checksum_whole_end(checksum_whole *whole);

#endif
