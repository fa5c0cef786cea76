/* The inside of the handle that callbacks get. */
#ifndef TASK_TASK_H
#define TASK_TASK_H

#include <stdatomic.h>

#include "combine/hash_table.h"
#include "input/input.h"
#include "job/job.h"
#include "record/row_codec.h"
#include "task/pass.h"
#include "task/task_metadata.h"

/* The sizes that a type allows. */
typedef struct size_range {
    size_t least;
    size_t most;
} size_range;

/* The memory of mr_emit_batch, from task_begin to task_end. */
typedef struct batch_encoder {
    encoded_fields keys;
    encoded_fields values;
    encoded_fields keys_for_job;
    mr_column *slice;
} batch_encoder;

struct mr_task {
    const mr_job *job;
    const pass *shared;
    uint32_t number;
    size_t size_limit;
    failure *why;
    const atomic_bool *cancelled;
    task_metadata *metadata;
    const char *scratch_folder;
    void *local;
    struct farm_call *farm; /* in a farm's plan or run */

    mr_type key_type;
    mr_type value_type;
    size_range key_sizes;
    size_range value_sizes;
    record_sink sink;
    hash_table *hash_table;  /* takes the pairs in place of `sink`, unless it is NULL */
    const mr_schema *schema; /* of the batches that it emits, or NULL */
    batch_sink batch_sink;   /* takes them whole, unless it is zeroed */
    batch_encoder encoder;
    struct dense_table *dense_table; /* takes the pairs of mr_emit_dense, unless it is NULL */

    mr_bytes cached; /* its partition of each cache, encoded; empty where it has none */
    struct cache_reader *cache_readers;

    mr_bytes split;           /* in its encoded form */
    const input_block *block; /* the one being mapped */
    size_t record_offset;     /* of its latest record, to break ties between equal keys */
    uint64_t rows_emitted;
    uint64_t records_passed;
    uint64_t records_before;
    uint64_t first_row; /* of a later stage's split */
};

mr_task task_in_pass(const pass *shared, uint32_t number, const atomic_bool *cancelled,
                     task_metadata *metadata, failure *why);
void task_set_output(mr_task *task, mr_type key, mr_type value, record_sink sink);

/* Gives each row of a checked batch to the record sink. */
void task_emit_encoded(mr_task *task, const mr_batch *batch);

/* False once it has failed. Being cancelled becomes its failure. */
bool task_check(mr_task *task);

void task_begin(mr_task *task, mr_phase phase);

/* Returns task_check. */
bool task_end(mr_task *task, mr_phase phase);

#endif
