/* One partition as it arrived from the shuffle: the pieces of every rank, end to end. */
#ifndef SHUFFLE_RECEIVE_BUFFER_H
#define SHUFFLE_RECEIVE_BUFFER_H

#include "base/region.h"
#include "sort/scratch.h"

typedef struct inbox {
    size_t memory_limit;
    region memory; /* holds the pieces or, if they are on disk, those being read */
    scratch file;
    uint64_t size;
    bool on_disk;
} inbox;

inbox inbox_make(size_t memory_limit, const char *scratch_folder);

/* Makes it ready for `size` bytes: in `memory` where they fit, else in `file`. */
bool inbox_prepare(inbox *box, uint64_t size, failure *why);

/* Gives back its disk, and any memory beyond its limit. */
void inbox_empty(inbox *box);
void inbox_release(inbox *box);

typedef struct inbox_piece {
    uint64_t offset; /* of its header */
    uint32_t split;
    uint32_t size;
    uint32_t records;
} inbox_piece;

/* The caller frees `items`. */
typedef struct piece_list {
    inbox_piece *items;
    size_t count;
    size_t capacity;
} piece_list;

/* Lists the pieces in input order. */
bool inbox_list(const inbox *box, piece_list *pieces, failure *why);

/* Makes room to load at least this piece, forgetting those loaded before. */
bool inbox_begin_loading(inbox *box, const inbox_piece *piece, failure *why);

/* Gives a piece's records, checked. On disk it is read to `*loaded` in `memory`, which moves on. */
bool inbox_load(inbox *box, const inbox_piece *piece, size_t *loaded, mr_bytes *records,
                failure *why);

#endif
