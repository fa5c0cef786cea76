/* One partition as it arrived from the shuffle: the blocks of every rank, end to end. */
#ifndef SHUFFLE_RECEIVE_BUFFER_H
#define SHUFFLE_RECEIVE_BUFFER_H

#include "base/region.h"
#include "sort/scratch.h"

typedef struct receive_buffer {
    size_t memory_limit;
    region memory; /* holds the blocks or, if they are on disk, those being read */
    scratch file;
    uint64_t size;
    bool on_disk;
} receive_buffer;

receive_buffer receive_buffer_make(size_t memory_limit, const char *scratch_folder);

/* Makes it ready for `size` bytes: in `memory` where they fit, else in `file`. */
bool receive_buffer_prepare(receive_buffer *received, uint64_t size, failure *why);

/* Before a fork: moves it out of the pages that MPI has written to, which a child may not get. */
bool receive_buffer_make_inheritable(receive_buffer *received, failure *why);

/* Gives back its disk, and any memory beyond its limit. */
void receive_buffer_empty(receive_buffer *received);
void receive_buffer_release(receive_buffer *received);

typedef struct received_block {
    uint64_t offset; /* of its header */
    uint32_t split;
    uint32_t size;
    uint32_t records;
} received_block;

/* The caller frees `items`. */
typedef struct block_list {
    received_block *items;
    size_t count;
    size_t capacity;
} block_list;

/* Lists the blocks in input order. */
bool receive_buffer_list(const receive_buffer *received, block_list *blocks, failure *why);

/* Makes room to load at least this block, forgetting those loaded before. */
bool receive_buffer_begin_loading(receive_buffer *received, const received_block *block,
                                  failure *why);

/* Gives a block's records, checked. On disk it is read to `*loaded` in `memory`, which moves on. */
bool receive_buffer_load(receive_buffer *received, const received_block *block, size_t *loaded,
                         mr_bytes *records, failure *why);

#endif
