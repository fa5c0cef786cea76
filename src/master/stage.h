/* The current stage and its splits: cut from files, a rank's source each, or the rows before it. */
#ifndef MASTER_STAGE_H
#define MASTER_STAGE_H

#include "checkpoint/checkpoint.h"
#include "master/chain_state.h"
#include "master/master.h"
#include "master/sizing.h"
#include "sched/scheduler.h"

typedef struct current_stage {
    const mr_job *job;
    work_shape shape;
    bool shape_is_saved; /* the checkpoint has said how the first stage is cut up */
    uint64_t *weights;
    uint64_t bytes;
    table_charge tables;
} current_stage;

/* Before the first stage: these cut the files into splits, as the checkpoint did if there is one.
 * Between them, the ranks scan compressed files. */
bool stage_size_splits(master *self, failure *why);
bool stage_split_files(master *self, failure *why);
bool stage_begin(master *self, const mr_job *job);

/* For a stage that maps rows. */
const pass_output *stage_input_rows(const master *self);

/* A blocking step, after the pass that samples keys. */
bool stage_choose_boundaries(void *context, failure *why);

void stage_encode_split(const master *self, uint32_t split, buffer *out);
void stage_describe_split(const master *self, uint32_t split, char *text, size_t size);
sched_locality stage_locality(const master *self);
void stage_free(current_stage *stage);

#endif
