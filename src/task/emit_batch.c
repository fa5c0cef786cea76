/* Emitting batches: whole to a sink that takes them, and otherwise as a record for each row. */
#include "task/task.h"

#include "base/array.h"

static bool check_columns(const mr_task *task, const mr_batch *batch)
{
    const mr_schema *declared = task->schema;
    if (declared == NULL) {
        return fail(task->why, "the job emitted a batch, but declared no schema for it");
    }
    if (batch->schema->count != declared->count) {
        return fail(task->why, "the job emitted a batch of %zu columns, but declared %zu",
                    batch->schema->count, declared->count);
    }
    for (size_t i = 0; i < declared->count; i++) {
        const mr_field *field = &declared->fields[i];
        const mr_field *given = &batch->schema->fields[i];
        if (given->type != field->type || given->length != field->length) {
            return fail(task->why, "the job emitted the column %s with another type than declared",
                        field->name);
        }
        if (!column_check_nulls(field, &batch->columns[i], batch->rows, task->why)) {
            return false;
        }
    }
    return true;
}

static void emit_encoded(mr_task *task, const mr_batch *batch)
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
        task->record_offset++;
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
    for (size_t first = 0; first < batch->rows && !mr_should_stop(task); first += BATCH_MOST_ROWS) {
        mr_batch slice = batch_slice(batch, first, min_u64(batch->rows - first, BATCH_MOST_ROWS),
                                     encoder->slice);
        slice.schema = task->schema;
        if (task->batch_sink.take != NULL) {
            task->batch_sink.take(task->batch_sink.context, &slice, task->why);
        } else {
            emit_encoded(task, &slice);
        }
    }
}
