/* A sealed segment in a checkpoint: a file header that lists it, its spills, and their checksum. */
#ifndef CHECKPOINT_SAVED_SEGMENT_H
#define CHECKPOINT_SAVED_SEGMENT_H

#include <stdatomic.h>

#include "checkpoint/file_header.h"
#include "shuffle/map_output.h"

/* Starts zeroed. */
typedef struct segment_listing {
    buffer splits; /* of uint32_t */
    buffer spills; /* of extent */
    buffer task_metadata;
} segment_listing;

void segment_listing_free(segment_listing *listing);

/* Copies the spills from `source`, durably. Being cancelled leaves no file, and is no failure. */
bool segment_save(const checkpoint_place *place, uint32_t id, const segment_listing *listing,
                  const scratch *source, const atomic_bool *cancelled, failure *why);

/* Reads only the file header. The splits come in rising order. A file of another plan is torn. */
file_header_state segment_read_listing(const char *path, uint64_t plan_id, segment_listing *listing,
                                       uint64_t *data_offset, failure *why);

/* Copies a saved segment into the map output, checking all of it, and appends its task metadata. */
bool segment_restore(const char *path, uint64_t plan_id, map_output *output, uint32_t segment,
                     buffer *task_metadata, failure *why);

#endif
