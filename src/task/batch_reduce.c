#include "task/batch_reduce.h"

bool batch_reducer_begin(batch_reducer *reducing, mr_task *task)
{
    const mr_schema *schema = task->job->schema;
    *reducing = (batch_reducer){.task = task, .unpacker.batch.schema = schema};
    memset(reducing->starts_group, true, sizeof reducing->starts_group);
    reducing->decoder = row_decoder_new(schema, task->why);
    return reducing->decoder != NULL;
}

static void reduce_batch(const batch_reducer *reducing, const mr_batch *batch)
{
    mr_task *task = reducing->task;
    if (batch == NULL || !task_check(task)) {
        return;
    }
    if (task->job->batch_reduce != NULL) {
        task->job->batch_reduce(task, batch, reducing->starts_group);
    } else {
        mr_emit_batch(task, batch);
    }
}

static void flush(batch_reducer *reducing)
{
    if (reducing->count > 0) {
        reducing->count = 0;
        reduce_batch(reducing, row_decoder_take(reducing->decoder, reducing->task->why));
    }
}

static inline void add_row(batch_reducer *reducing, record pair)
{
    reducing->count++;
    if (!row_decoder_add(reducing->decoder, pair.key, pair.value)) {
        flush(reducing);
    }
}

void batch_reducer_add(batch_reducer *reducing, record pair)
{
    failure *why = reducing->task->why;
    if (!job_packs_batches(reducing->task->job) || pair.key.size == 0) {
        add_row(reducing, pair);
        return;
    }
    flush(reducing);
    const mr_batch *batch = batch_unpack(&reducing->unpacker, pair.value, why);
    if (batch != NULL && (batch->rows <= BATCH_MOST_ROWS || records_are_malformed(why))) {
        reduce_batch(reducing, batch);
    }
}

void batch_reducer_add_sorted(batch_reducer *reducing, sorted_records *records)
{
    const mr_job *job = reducing->task->job;
    failure *why = reducing->task->why;
    size_t columns = job->group_columns;
    bool is_whole_key = columns == job->schema->key_count;
    buffer copy = {0};
    mr_bytes group = mr_no_value();
    for (record pair; !failure_is_set(why) && sorted_next(records, &pair, why);) {
        if (columns > 0) {
            mr_bytes own = is_whole_key ? pair.key : row_key_prefix(job->schema, pair.key, columns);
            bool repeats = group.data != NULL && (is_whole_key ? sorted_repeats(records, own, group)
                                                               : mr_equal(own, group));
            reducing->starts_group[reducing->count] = !repeats;
            group = repeats ? group : sorted_keep(records, own, &copy, why);
        }
        add_row(reducing, pair);
    }
    buffer_free(&copy);
}

void batch_reducer_end(batch_reducer *reducing)
{
    flush(reducing);
    row_decoder_free(reducing->decoder);
    batch_unpacker_free(&reducing->unpacker);
}
