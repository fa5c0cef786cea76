/* Memory for HDF5 in a process that has a limit on it. Call these with HDF5's mutex held. */
#ifndef HDF5_HEADROOM_H
#define HDF5_HEADROOM_H

#include "base/failure.h"

bool h5_headroom_ensure(failure *why);
void h5_headroom_release(void);
void h5_headroom_hold(void);

/* After a call that failed: false if that was for lack of memory, and so no fault of the file. */
bool h5_had_memory(failure *why);

#endif
