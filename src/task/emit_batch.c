/* Emitting batches: whole to a sink that takes them, and otherwise as a record for each row. */
#include "task/task.h"

#include "base/array.h"

static bool check_columns(const mr_task *task, const mr_batch *batch)
{
    const mr_schema *declared = task->schema;
    if (declared == NULL) {
        return fail(task->why, "the job emitted a batch, but declared no schema for it");
    }
    bool ok = batch_check_types(batch, declared, "emitted", task->why);
    for (size_t i = 0; ok && i < declared->count; i++) {
        ok = column_check_nulls(&declared->fields[i], &batch->columns[i], batch->rows, task->why);
    }
    return ok;
}

void task_emit_encoded(mr_task *task, const mr_batch *batch)
{
    batch_encoder *encoder = &task->encoder;
    failure *why = task->why;
    if (!row_encode_keys(&encoder->keys, batch->schema, batch->columns, batch->rows, why) ||
        !row_encode_values(&encoder->values, batch->schema, batch->columns, batch->rows, why)) {
        return;
    }
    const mr_bytes *keys = encoder->keys.rows;
    const mr_bytes *values = encoder->values.rows;
    size_t limit = task->hash_table == NULL ? task->size_limit : 0;
    record_sink sink = task->sink;
    for (size_t i = 0; i < batch->rows && !failure_is_set(why); i++) {
        if (keys[i].size + values[i].size < limit) {
            sink.take(sink.context, keys[i], values[i], why);
        } else {
            mr_emit(task, keys[i], values[i]);
        }
    }
}

void mr_emit_batch(mr_task *task, const mr_batch *batch)
{
    if (batch == NULL) {
        fail(task->why, "a batch could not be built: memory ran out, a value had the wrong size, "
                        "or its columns differ in length");
    }
    if (batch == NULL || failure_is_set(task->why) || !check_columns(task, batch)) {
        return;
    }
    batch_encoder *encoder = &task->encoder;
    if (encoder->slice == NULL) {
        encoder->slice = array_new(task->schema->count, sizeof *encoder->slice, task->why);
    }
    uint64_t emitted = task->rows_emitted + batch->rows; /* mr_emit would count some again */
    for (size_t first = 0; first < batch->rows && !mr_should_stop(task); first += BATCH_MOST_ROWS) {
        mr_batch slice = batch_slice(batch, first, min_u64(batch->rows - first, BATCH_MOST_ROWS),
                                     encoder->slice);
        slice.schema = task->schema;
        if (task->batch_sink.take != NULL) {
            task->batch_sink.take(task->batch_sink.context, &slice, task->why);
        } else {
            task_emit_encoded(task, &slice);
        }
    }
    task->rows_emitted = emitted;
}

const mr_bytes *mr_batch_keys(mr_task *task, const mr_batch *batch)
{
    static const mr_bytes NO_ROWS[1];
    encoded_fields *keys = &task->encoder.keys_for_job;
    if (batch == NULL) {
        fail(task->why, "mr_batch_keys was given no batch");
    }
    if (batch == NULL || failure_is_set(task->why) ||
        !row_encode_ordered_keys(keys, batch, task->why)) {
        return NULL;
    }
    return batch->rows > 0 ? keys->rows : NO_ROWS;
}
