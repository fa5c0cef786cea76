/* One rank's share of a wave: it sends each reducer its partition, and receives its own. The ranks
 * exchange sizes first, then data in rounds of bounded size. */
#ifndef SHUFFLE_SHUFFLE_H
#define SHUFFLE_SHUFFLE_H

#include "base/executor.h"
#include "comm/comm.h"
#include "shuffle/map_output.h"
#include "shuffle/receive_buffer.h"

typedef struct shuffle shuffle;

/* `memory` is --memory, of which it takes a share. */
shuffle *shuffle_new(comm *ranks, executor *threads, uint64_t memory, failure *why);
void shuffle_free(shuffle *self);

typedef struct wave_request {
    uint32_t wave;
    mr_bytes assignments; /* pairs of rank and partition */
    map_output *source;
    receive_buffer *received; /* NULL unless this rank is assigned a partition */
} wave_request;

/* An error on this rank does not stop the wave, which the others depend on. */
typedef struct wave_errors {
    failure sending;   /* some reducer got wrong bytes */
    failure receiving; /* the receive buffer is not whole */
    failure network;   /* the wave can only be abandoned */
} wave_errors;

/* Collective over the ranks that are not lost. It keeps `errors` until the wave ends. */
void shuffle_begin(shuffle *self, const wave_request *request, wave_errors *errors);
bool shuffle_is_running(const shuffle *self);

/* Whether the shuffle thread is reading or writing scratch. Until it is done, the wave cannot be
 * abandoned, and nothing may change the map output's segments, the receive buffer or the list of
 * lost ranks. */
bool shuffle_is_on_disk(const shuffle *self);

/* Advances without blocking. Returns whether it made progress. */
bool shuffle_advance(shuffle *self);

/* Appends the bytes that have come since the last call from each of at most `groups` equal runs of
 * ranks, or nothing if there were none. */
void shuffle_take_sources(shuffle *self, uint32_t groups, buffer *out);

/* Gives up a wave that is running, and the memory that MPI may still write to. */
void shuffle_abandon(shuffle *self);

#endif
