/* Whether map output is worth saving, judged by how fast this rank has saved so far. */
#ifndef CHECKPOINT_SAVING_COST_H
#define CHECKPOINT_SAVING_COST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/quantity.h"

/* Of a disk that is being synced, where no save has been timed. */
#define ASSUMED_BYTES_PER_SECOND (250.0 * MIB)

/* Starts zeroed. One thread records while another asks. */
typedef struct saving_cost {
    _Atomic double seconds_per_byte;
} saving_cost;

void saving_cost_record(saving_cost *cost, uint64_t bytes, double seconds);
bool saving_cost_is_within(const saving_cost *cost, uint64_t bytes, double seconds);

#endif
