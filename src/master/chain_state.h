/* How far a job has come through its stages: all that the next pass needs of the earlier ones. */
#ifndef MASTER_CHAIN_STATE_H
#define MASTER_CHAIN_STATE_H

#include "base/counters.h"
#include "result/commit/commit.h"
#include "task/globals.h"

/* The partitions of a finished pass. A path is "" for rows in the holder's stage output. */
typedef struct pass_output {
    finished_part *parts;
    uint32_t *holders;
    uint32_t count;
} pass_output;

bool pass_output_init(pass_output *output, uint32_t count, failure *why);
void pass_output_free(pass_output *output);

/* Starts zeroed, which is the start of the job. */
typedef struct chain_state {
    uint32_t stage; /* the next to run */
    uint32_t maker; /* the one that made `rows` */
    buffer rounds;  /* of uint64_t: how often each stage has run */
    globals known;
    counters totals;
    pass_output rows;
} chain_state;

void chain_state_free(chain_state *state);

uint64_t chain_state_round(const chain_state *state, uint32_t stage);
bool chain_state_count_round(chain_state *state, uint32_t stage, failure *why);

/* For a state whose rows are all files in one folder, which a resumed run may find elsewhere. */
bool chain_state_encode(const chain_state *state, buffer *out, failure *why);
bool chain_state_decode(mr_bytes encoded, const char *folder, chain_state *state, failure *why);

#endif
