/* Unpacking the splits of a compressed stream on rank 0, a little ahead of the ranks that map
 * them. Each request carries its split's bytes, so no more than a few are held at a time. */
#ifndef MASTER_PREFETCH_H
#define MASTER_PREFETCH_H

#include "base/buffer.h"
#include "master/master.h"

typedef struct prefetcher prefetcher;

/* For the coming pass. NULL with no failure set if that reads no stream. */
prefetcher *prefetch_begin(master *self);

/* Serves as sched_config.claim. */
bool prefetch_claim(void *context, uint32_t split, uint32_t rank);

/* A claimed split with its bytes, which lasts until prefetch_release; or else no value. */
mr_bytes prefetch_claimed(prefetcher *self, uint32_t split);
void prefetch_release(prefetcher *self, uint32_t split);

/* Waits for the unpacking to stop. These three accept NULL. */
void prefetch_end(prefetcher *self);

#endif
