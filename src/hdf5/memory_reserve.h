/* Memory for HDF5 in a process that has a limit on it. Call these with HDF5's mutex held. */
#ifndef HDF5_MEMORY_RESERVE_H
#define HDF5_MEMORY_RESERVE_H

#include "base/failure.h"

bool h5_memory_reserve_ensure(failure *why);
void h5_memory_reserve_release(void);
void h5_memory_reserve_hold(void);

/* After a call that failed: false if that was for lack of memory, and so no fault of the file. */
bool h5_had_memory(failure *why);

#endif
