/* From one stage to the next, round loops, and back to the last stage checkpoint when rows are
 * lost. A stage checkpoint is a chain_state whose rows are durable files in the checkpoint. Without
 * one, the start of the job serves. */
#ifndef MASTER_CHAIN_H
#define MASTER_CHAIN_H

#include "master/chain_state.h"
#include "master/master.h"

typedef struct stage_chain {
    chain_state state;
    buffer checkpoint; /* an encoded chain_state, or empty */
    double last_saved;
    bool rows_are_saved; /* `state` is the checkpoint */
    bool saves_rows;     /* the current stage's */
} stage_chain;

bool chain_load_checkpoint(master *self, failure *why);
bool chain_run(master *self);
bool chain_run_commit_hook(master *self, failure *why);
void chain_free(stage_chain *chain);

#endif
