/* The inside of the handle that callbacks get. */
#ifndef TASK_TASK_H
#define TASK_TASK_H

#include <stdatomic.h>

#include "combine/hash_table.h"
#include "input/input.h"
#include "job/job.h"
#include "task/pass.h"
#include "task/task_metadata.h"

/* The sizes that a type allows. */
typedef struct size_range {
    size_t least;
    size_t most;
} size_range;

struct mr_task {
    const mr_job *job;
    const pass *shared;
    uint32_t number;
    size_t size_limit;
    failure *why;
    const atomic_bool *cancelled;
    task_metadata *metadata;
    void *local;

    mr_type key_type;
    mr_type value_type;
    size_range key_sizes;
    size_range value_sizes;
    record_sink sink;
    hash_table *hash_table; /* takes the pairs in place of `sink`, unless it is NULL */

    mr_bytes split;           /* in its encoded form */
    const input_block *block; /* the one being mapped */
    size_t record_offset;     /* of its latest record, to break ties between equal keys */
    uint64_t records_passed;
    uint64_t records_before;
};

mr_task task_in_pass(const pass *shared, uint32_t number, const atomic_bool *cancelled,
                     task_metadata *metadata, failure *why);
void task_set_output(mr_task *task, mr_type key, mr_type value, record_sink sink);

/* False once it has failed. Being cancelled becomes its failure. */
bool task_check(mr_task *task);

void task_begin(mr_task *task, mr_phase phase);

/* Returns task_check. */
bool task_end(mr_task *task, mr_phase phase);

#endif
