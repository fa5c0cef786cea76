/* A batch as one run of bytes, for rows that are only carried and never sorted: the number of rows,
 * then each column's buffers as they are, each padded to eight bytes. */
#ifndef RECORD_PACKED_BATCH_H
#define RECORD_PACKED_BATCH_H

#include "record/batch.h"

/* The most bytes that it takes. */
size_t packed_batch_size(const mr_batch *batch);

/* Appends it, in a multiple of eight bytes. */
void batch_pack(const mr_batch *batch, buffer *out);

/* Starts zeroed but for `batch.schema`. */
typedef struct batch_unpacker {
    mr_batch batch;
    buffer aligned;
} batch_unpacker;

/* The batch lasts until the next call. */
const mr_batch *batch_unpack(batch_unpacker *unpacker, mr_bytes packed, failure *why);
void batch_unpacker_free(batch_unpacker *unpacker);

#endif
