/* Where the partitions of stages with caches run, and which kept rows their tasks read. */
#ifndef MASTER_PLACEMENT_H
#define MASTER_PLACEMENT_H

#include "base/buffer.h"
#include "master/master.h"

/* Starts zeroed. */
typedef struct placement {
    uint32_t *ranks; /* of each partition */
    uint32_t count;
} placement;

/* Before a pinned stage. A partition stays on its rank, and those of lost ranks are shared out. */
bool placement_update(master *self);

/* Whether the maps of the current stage read pinned rows, and so must run on their ranks. */
bool placement_pins_maps(const master *self);

/* Whether this rank has the only copy of some rows that the job still needs. */
bool placement_needs_rank(const master *self, uint32_t rank);

/* For a pass_plan's `outputs`, and for a task's `cached`. */
void placement_encode_outputs(const master *self, buffer *out);
void placement_encode_caches(const master *self, uint32_t partition, buffer *out);

#endif
