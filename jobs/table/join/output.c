#include "table/join/output.h"

enum {
    MOST_PAIR_BYTES = 256 * 1024
};

void join_output_begin(join_output *output, mr_task *task, const join_plan *plan)
{
    output->task = task;
    output->plan = plan;
    output->builder = mr_builder_new(&plan->result.schema);
    output->count = 0;
}

void join_output_end(join_output *output)
{
    mr_emit_batch(output->task, mr_builder_take(output->builder));
    mr_builder_free(output->builder);
}

void join_output_use(join_output *output, const mr_batch *left, const mr_batch *right,
                     size_t pair_bytes)
{
    size_t capacity = MOST_PAIR_BYTES / (pair_bytes + 1) + 1;
    output->batches[LEFT] = left;
    output->batches[RIGHT] = right;
    output->capacity = capacity < MOST_PAIRS ? capacity : MOST_PAIRS;
}

static void gather(join_output *output, size_t first, size_t end, const mr_batch *from,
                   const uint32_t *rows)
{
    static const mr_column ABSENT = {0};
    for (size_t i = first; i < end; i++) {
        mr_builder_gather(output->builder, i,
                          from != NULL ? &from->columns[output->plan->result.sources[i]] : &ABSENT,
                          rows, output->count);
    }
}

void join_output_flush(join_output *output)
{
    const join_plan *plan = output->plan;
    const mr_batch *left = output->batches[LEFT];
    const mr_batch *right = output->batches[RIGHT];
    const uint32_t *key_rows = output->rows[LEFT];
    uint32_t either[MOST_PAIRS];
    if (output->count == 0) {
        return;
    }
    if (plan->kind == JOIN_OUTER) {
        for (size_t i = 0; i < output->count; i++) {
            either[i] = key_rows[i] != MR_NULL_ROW ? key_rows[i] : output->rows[RIGHT][i];
        }
        key_rows = either;
    }
    gather(output, 0, plan->result_keys, left != NULL ? left : right, key_rows);
    gather(output, plan->result_keys, plan->result_left, left, output->rows[LEFT]);
    gather(output, plan->result_left, plan->result.schema.count, right, output->rows[RIGHT]);
    output->count = 0;
    if (mr_builder_is_full(output->builder)) {
        mr_emit_batch(output->task, mr_builder_take(output->builder));
    }
}
