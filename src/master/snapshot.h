/* The state that a job goes back to when rows are lost: a chain_state whose rows are all files.
 * Without one, the start of the job serves. With a checkpoint, it is also saved there. */
#ifndef MASTER_SNAPSHOT_H
#define MASTER_SNAPSHOT_H

#include "master/chain_state.h"
#include "master/master.h"

/* Where the rows of the stage that is about to run must go. */
row_storage snapshot_choose_storage(master *self, const mr_job *stage);

/* After a stage: makes the chain's state the snapshot, if it can be one. It may block. */
bool snapshot_take(master *self, failure *why);
bool snapshot_restore(master *self, failure *why);

/* To and from the checkpoint. */
bool snapshot_save(const master *self, const chain_state *state, failure *why);
bool snapshot_load(master *self, failure *why);

/* Frees rows that no stage needs any more, and removes their files unless the snapshot has them. */
void snapshot_release_rows(const master *self, pass_output *rows);

#endif
