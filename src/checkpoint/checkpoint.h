/* A checkpoint folder as the master sees it. Workers save their own segments and commit markers
 * there. */
#ifndef CHECKPOINT_CHECKPOINT_H
#define CHECKPOINT_CHECKPOINT_H

#include "checkpoint/file_header.h"
#include "input/input.h"

/* How the work is cut up. A resumed run must cut it the same way. */
typedef struct work_shape {
    uint64_t split_size;
    uint64_t rank_share; /* these two are of index_settings */
    uint64_t stream_memory;
    uint32_t splits;
    uint32_t partitions;
    buffer boundaries;
    buffer binding; /* what the work was done under, as the master encodes it */
} work_shape;

typedef struct checkpoint checkpoint;

/* Whether a checkpoint may write, and remove, a file of this name in its folder. */
bool checkpoint_is_file_name(const char *name);

/* Makes the folder, as a private one, if need be. Refuses one that a live run holds. */
checkpoint *checkpoint_open(const char *folder, failure *why);

/* Call it about once a second. Fails once another run has taken the folder over. */
bool checkpoint_refresh(checkpoint *saved, failure *why);

/* With `finished`, removes all that we put there. */
void checkpoint_close(checkpoint *saved, bool finished);

/* Sets `found`, and then `shape`, if there is a plan. Refuses the plan of another job. */
bool checkpoint_load_plan(checkpoint *saved, const mr_job *job, const input_list *files,
                          work_shape *shape, bool *found, failure *why);

/* Where none was found. */
bool checkpoint_save_plan(checkpoint *saved, const work_shape *shape, failure *why);

const checkpoint_place *checkpoint_get_place(const checkpoint *saved);

/* Each gets the work that is saved whole. `path` is that of the segment or of the part file. */
typedef struct saved_work_visitor {
    bool (*segment)(void *context, const char *path, const uint32_t *splits, size_t count,
                    failure *why);
    bool (*part)(void *context, const char *path, uint32_t partition, mr_bytes report,
                 failure *why);
    void *context;
} saved_work_visitor;

bool checkpoint_visit(const checkpoint *saved, const saved_work_visitor *visitor, failure *why);

/* For a worker: where an attempt of a pass keeps its part. */
char *checkpoint_name_part(const checkpoint_place *place, uint32_t pass, uint32_t attempt,
                           failure *why);

/* For a worker: says, beside a part file that is durable, which partition it is. */
bool checkpoint_save_commit_marker(const checkpoint_place *place, const char *part_path,
                                   uint32_t partition, mr_bytes report, failure *why);

#endif
