/* What this node can spare: the defaults of --memory and --scratch. */
#ifndef JOB_MACHINE_H
#define JOB_MACHINE_H

#include "base/quantity.h"

#define LEAST_MEMORY (32 * MIB)

/* Half of a rank's share of what the hardware, the cgroup and Slurm allow. The other half is for
 * the page cache, MPI and the job's own code. */
uint64_t machine_default_memory(uint32_t ranks_on_node);

/* The usual temporary folder, unless it is held in memory or cannot be written; then NULL. */
const char *machine_default_scratch(void);

bool machine_folder_is_memory(const char *folder);

#endif
