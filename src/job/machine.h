/* What this node can spare: memory, and a folder to spill to. */
#ifndef JOB_MACHINE_H
#define JOB_MACHINE_H

#include "base/failure.h"
#include "base/notes.h"
#include "base/quantity.h"

#define LEAST_MEMORY (32 * MIB)

/* Half of a rank's share of what the hardware, the cgroup and Slurm allow. The other half is for
 * the page cache, MPI and the job's own code. */
uint64_t machine_default_memory(uint32_t ranks_on_node);

/* The CPUs that this process may use, by its affinity and its cgroup's quota. */
uint32_t machine_cores(void);

/* glibc sets 64 MiB of addresses aside for each thread's heap, which ulimit -v counts as used.
 * Under that limit, this makes all threads share one heap. */
void machine_share_heap_if_limited(void);

/* The usual temporary folder, unless it is held in memory or cannot be written; then NULL. */
const char *machine_default_scratch(void);

/* Makes the folder that --scratch names. Refuses one that cannot be written, and warns of one that
 * is held in memory. */
bool machine_prepare_scratch(const char *folder, note_sink notes, failure *why);

#endif
