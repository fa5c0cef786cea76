/* Reading a compressed file at any offset of its unpacked bytes. It unpacks from the nearest seek
 * point, and keeps the file's start and the latest bytes, so that to look back is cheap. */
#ifndef INPUT_CODEC_SEEKABLE_H
#define INPUT_CODEC_SEEKABLE_H

#include "base/buffer.h"
#include "base/region.h"
#include "input/codec/frame_range.h"

/* The length of a stream that has not been read to its end. No offset reaches it. */
#define UNKNOWN_LENGTH (UINT64_C(1) << 51)

/* An index is an array of seek points, which need not be aligned. They rise from the file's start
 * to its end, and any between those two may be left out. */
static inline size_t seek_index_count(mr_bytes index)
{
    return index.size / sizeof(seek_point);
}

static inline seek_point seek_index_at(mr_bytes index, size_t number)
{
    seek_point point;
    memcpy(&point, index.data + number * sizeof point, sizeof point);
    return point;
}

static inline uint64_t seek_index_length(mr_bytes index)
{
    return seek_index_at(index, seek_index_count(index) - 1).unpacked;
}

/* Starts zeroed. */
typedef struct seekable {
    stored_file file;
    mr_bytes index;
    char *path; /* of the file whose bytes are kept */
    buffer start;
    region ring; /* has the bytes from `oldest` up to `next`, each at its offset modulo the size */
    uint64_t oldest;
    uint64_t next;
    frame_range range; /* gives the byte at `next`, unless that is its `range_end` */
    seek_point range_end;
    bool is_open;
} seekable;

/* Goes on from where it was if the file is the one that it had. It keeps at least `history` of the
 * latest bytes. Borrows `index`, and what `file` points to. */
bool seekable_open(seekable *self, const stored_file *file, mr_bytes index, size_t history,
                   failure *why);

/* Gives fewer than `size` bytes only at the end. The byte before a seek point is given only once
 * the frames before it have passed their checks. */
bool seekable_read(seekable *self, char *data, size_t size, uint64_t offset, size_t *got,
                   failure *why);

/* It can be opened again afterwards. */
void seekable_free(seekable *self);

#endif
