/* Running a job on a set of ranks. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "worker/worker.h"

typedef struct engine engine;

/* Collective. It fills in `ending`, which starts zeroed. `job` may be NULL, or carry an error: that
 * then ends the run on every rank. */
engine *engine_run(mr_job *job, comm_handle handle, rank_status *supervisor, outcome *ending);

/* Whether a superseded attempt is still running. It uses the job until it ends. */
bool engine_is_busy(const engine *finished);

/* Waits for such an attempt. Accepts NULL. */
void engine_free(engine *finished);

#endif
