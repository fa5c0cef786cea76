#include "checkpoint/saving_cost.h"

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
           (double)bytes * (measured > 0 ? measured : 1 / ASSUMED_BYTES_PER_SECOND) <= seconds;
}
