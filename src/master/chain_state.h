/* How far a job has come through its stages: all that the next pass needs of the earlier ones. */
#ifndef MASTER_CHAIN_STATE_H
#define MASTER_CHAIN_STATE_H

#include "base/counters.h"
#include "result/commit/commit.h"
#include "task/globals.h"

/* In the order of how much the rows outlast. */
typedef enum row_storage {
    ROWS_ON_RANKS,
    ROWS_IN_STAGING,
    ROWS_IN_CHECKPOINT
} row_storage;

/* The partitions of a finished pass. A path is "" for rows in the holder's stage output. */
typedef struct pass_output {
    finished_part *parts;
    uint32_t *holders;
    uint32_t count;
    uint32_t stage;
    uint64_t id; /* grows with each run of a stage */
    row_storage storage;
    bool has_commit_markers;
} pass_output;

bool pass_output_init(pass_output *output, uint32_t count, failure *why);
void pass_output_free(pass_output *output);

/* Starts zeroed, which is the start of the job. */
typedef struct chain_state {
    uint32_t stage; /* the next to run */
    buffer rounds;  /* of uint64_t: how often each stage has run */
    globals known;
    counters totals;
    pass_output rows;    /* of the latest stage; without parts if nothing reads them */
    pass_output *caches; /* of earlier stages */
    size_t cache_count;
    size_t cache_capacity;
} chain_state;

/* The latest rows for an index of 0, and then each of the caches. */
static inline const pass_output *chain_state_output(const chain_state *state, size_t index)
{
    return index == 0 ? &state->rows : &state->caches[state->cache_count - index];
}

/* NULL if no rows of that stage are kept. */
const pass_output *chain_state_rows_of(const chain_state *state, uint32_t stage);

void chain_state_free(chain_state *state);

uint64_t chain_state_round(const chain_state *state, uint32_t stage);
bool chain_state_count_round(chain_state *state, uint32_t stage, failure *why);

/* For a state whose rows are all files. Unless `folder` is NULL, they have moved there. */
bool chain_state_encode(const chain_state *state, buffer *out, failure *why);
bool chain_state_decode(mr_bytes encoded, const char *folder, chain_state *state, failure *why);
bool chain_state_copy(const chain_state *state, chain_state *copy, failure *why);

#endif
