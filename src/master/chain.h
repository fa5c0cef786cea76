/* From one stage to the next, round loops, and back to the snapshot when rows are lost. */
#ifndef MASTER_CHAIN_H
#define MASTER_CHAIN_H

#include "master/chain_state.h"
#include "master/master.h"

typedef struct stage_chain {
    chain_state state;
    chain_state snapshot;
    uint64_t latest_id;  /* of the current stage's rows */
    row_storage storage; /* likewise */
    double last_saved;
    bool snapshot_is_due;
    bool snapshot_is_saved; /* in the checkpoint */
    bool rows_are_saved;    /* `state` is that snapshot */
} stage_chain;

/* In the first run of the first stage, whose work a checkpoint keeps task by task. */
static inline bool chain_is_at_start(const stage_chain *chain)
{
    return chain->state.rounds.size == 0;
}

bool chain_run(master *self);
bool chain_run_commit_hook(master *self, failure *why);
void chain_free(stage_chain *chain);

#endif
