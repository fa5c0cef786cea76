/* The master: it runs on rank 0, beside that rank's worker, and leads the job from start to end. */
#ifndef MASTER_MASTER_H
#define MASTER_MASTER_H

#include "worker/worker.h"

typedef struct master master;

/* Returns once every worker, `local` too, knows the outcome. False, with `why`, only where it could
 * not tell them. */
bool master_lead(rank_context *context, worker *local, const failure *cannot_start, failure *why);

#endif
