/* All ranks together turn the parts into one file. Rank 0 plans the steps, and any rank may run
 * any of a step's tasks, more than once: see docs/architecture.md. */
#ifndef RESULT_ASSEMBLE_ASSEMBLY_H
#define RESULT_ASSEMBLE_ASSEMBLY_H

#include "result/commit/commit.h"

typedef struct assembly assembly;

typedef struct assembly_step {
    uint32_t number; /* from 1 */
    uint32_t tasks;  /* 0 once only assembly_finish is left */
    bool writes_file;
} assembly_step;

/* NULL without a failure where the commit should write the file itself: a small one, or one that
 * has no place for each row until the rows before it are written. It borrows the parts. */
assembly *assembly_new(const staging_dir *staging, const commit_request *request, uint32_t workers,
                       failure *why);
void assembly_free(assembly *self);

/* Once every task of the step before has an answer, or after assembly_abandon_file. */
bool assembly_next_step(assembly *self, assembly_step *step, failure *why);

/* Only a task's first answer counts. It makes no file call. */
bool assembly_take_answer(assembly *self, uint32_t task, uint32_t attempt, mr_bytes answer,
                          failure *why);

/* For when an attempt may still write to the file. The next step begins another. */
void assembly_abandon_file(assembly *self);

/* Describes the result in the file, and moves that to `path`. */
bool assembly_finish(assembly *self, const provenance *origin, const char *path, failure *why);

typedef struct assembly_task {
    const output_spec *output;
    result_schema schema;
    array_set arrays;
    const char *staging_path;
    const char *scratch;
    size_t memory;
    const interrupt *stop;
    uint32_t step;
    uint32_t number;
    uint32_t attempt; /* no two of a run share one */
} assembly_task;

/* For any rank. However it ends, it has closed the file by then. */
bool assembly_run_task(const assembly_task *task, buffer *answer, failure *why);

#endif
