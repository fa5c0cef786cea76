#include "checkpoint/saving_cost.h"

#include "base/quantity.h"

/* Until a save has been timed. */
#define ASSUMED_SECONDS_PER_BYTE (1.0 / (250 * MIB))
/* A smaller save is never worth skipping, and its time shows the latency of syncing, not a rate. */
#define NEGLIGIBLE_BYTES (32 * MIB)

void saving_cost_record(saving_cost *cost, uint64_t bytes, double seconds)
{
    if (bytes > NEGLIGIBLE_BYTES) {
        double latest = seconds / (double)bytes;
        double earlier = atomic_load(&cost->seconds_per_byte);
        atomic_store(&cost->seconds_per_byte, earlier > 0 ? (earlier + latest) / 2 : latest);
    }
}

bool saving_cost_is_within(const saving_cost *cost, uint64_t bytes, double seconds)
{
    double measured = atomic_load(&cost->seconds_per_byte);
    return bytes <= NEGLIGIBLE_BYTES ||
           (double)bytes * (measured > 0 ? measured : ASSUMED_SECONDS_PER_BYTE) <= seconds;
}
