#include "task/batch_reduce.h"

bool batch_reducer_begin(batch_reducer *reducing, mr_task *task)
{
    reducing->task = task;
    reducing->count = 0;
    reducing->decoder = row_decoder_new(task->job->schema, task->why);
    return reducing->decoder != NULL;
}

static void flush(batch_reducer *reducing)
{
    mr_task *task = reducing->task;
    const mr_batch *batch = row_decoder_take(reducing->decoder, task->why);
    reducing->count = 0;
    if (batch != NULL && task_check(task)) {
        task->job->batch_reduce(task, batch, reducing->starts_group);
    }
}

void batch_reducer_add(batch_reducer *reducing, record pair, bool starts_group)
{
    reducing->starts_group[reducing->count++] = starts_group;
    if (!row_decoder_add(reducing->decoder, pair.key, pair.value)) {
        flush(reducing);
    }
}

void batch_reducer_add_sorted(batch_reducer *reducing, sorted_records *records)
{
    mr_task *task = reducing->task;
    const mr_schema *schema = task->job->schema;
    size_t columns = task->job->group_columns;
    bool is_whole_key = columns == schema->key_count;
    buffer copy = {0}; /* a merge reuses the memory of its records */
    mr_bytes group = mr_no_value();
    for (record pair; !failure_is_set(task->why) && sorted_next(records, &pair, task->why);) {
        /* No column's encoding is the start of another's. */
        mr_bytes start = pair.key;
        start.size = is_whole_key || start.size < group.size ? start.size : group.size;
        bool starts_group = columns == 0 || group.data == NULL || !mr_equal(start, group);
        if (starts_group && columns > 0) {
            group = row_key_prefix(schema, pair.key, columns);
            if (records->merging != NULL) {
                buffer_clear(&copy);
                buffer_append(&copy, group.data, group.size);
                buffer_check(&copy, task->why);
                group = buffer_bytes(&copy);
            }
        }
        batch_reducer_add(reducing, pair, starts_group);
    }
    buffer_free(&copy);
}

void batch_reducer_end(batch_reducer *reducing)
{
    if (reducing->count > 0) {
        flush(reducing);
    }
    row_decoder_free(reducing->decoder);
}
