#include "task/aggregate_reduce.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"

/* The keys of one batch, with their states. */
typedef struct key_states {
    mr_task *task;
    const aggregate_list *list;
    mr_schema key_schema;
    mr_schema value_schema;
    row_decoder *keys;
    mr_builder *values;
    mr_column *columns;

    char *memory;
    value_pool pool;
    size_t count;
    size_t most;
    bool is_full;
    char *states[BATCH_MOST_ROWS];
    bool starts_group[BATCH_MOST_ROWS];
} key_states;

static bool begin(key_states *self, mr_task *task)
{
    const mr_schema *schema = task->job->aggregate_schema;
    const aggregate_list *list = &task->job->aggregates;
    *self =
        (key_states){.task = task,
                     .list = list,
                     .key_schema = {schema->fields, schema->key_count, schema->key_count},
                     .value_schema = {schema->fields + schema->key_count, list->count, 0},
                     .most = clamp_u64(BATCH_MOST_BYTES / list->state_size, 1, BATCH_MOST_ROWS)};
    self->keys = row_decoder_new(&self->key_schema, task->why);
    self->values = mr_builder_new(&self->value_schema);
    self->columns = array_new(schema->count, sizeof *self->columns, task->why);
    self->memory = array_new(self->most, list->state_size, task->why);
    for (size_t i = 0; self->memory != NULL && i < self->most; i++) {
        self->states[i] = self->memory + i * list->state_size;
    }
    return (self->values != NULL || fail_memory(task->why)) && !failure_is_set(task->why);
}

static void end(key_states *self)
{
    row_decoder_free(self->keys);
    mr_builder_free(self->values);
    value_pool_clear(&self->pool);
    free(self->columns);
    free(self->memory);
}

static bool flush(key_states *self)
{
    mr_task *task = self->task;
    const mr_job *job = task->job;
    const mr_batch *keys = row_decoder_take(self->keys, task->why);
    if (keys == NULL ||
        !aggregate_list_finish(self->list, self->states, self->count, self->values, task->why)) {
        return false;
    }
    const mr_batch *values = mr_builder_take(self->values);
    if (values == NULL) {
        return fail_memory(task->why);
    }
    size_t key_count = self->key_schema.count;
    memcpy(self->columns, keys->columns, key_count * sizeof(mr_column));
    memcpy(self->columns + key_count, values->columns, self->list->count * sizeof(mr_column));
    mr_batch batch = {job->aggregate_schema, self->columns, self->count};
    memset(self->memory, 0, self->count * self->list->state_size);
    value_pool_clear(&self->pool);
    self->count = 0;
    if (job->batch_reduce != NULL) {
        job->batch_reduce(task, &batch, self->starts_group);
    } else {
        mr_emit_batch(task, &batch);
    }
    return task_check(task);
}

/* `before` is the key before it, or no value. */
static bool add_key(key_states *self, mr_bytes key, mr_bytes before)
{
    const mr_job *job = self->task->job;
    if ((self->is_full || self->pool.size >= BATCH_MOST_BYTES) && !flush(self)) {
        return false;
    }
    size_t columns = job->group_columns;
    self->starts_group[self->count++] = columns == 0 || before.data == NULL ||
                                        !mr_equal(row_key_prefix(job->schema, key, columns),
                                                  row_key_prefix(job->schema, before, columns));
    self->is_full = !row_decoder_add(self->keys, key, mr_no_value()) || self->count == self->most;
    return true;
}

static bool merge_states(key_states *self, mr_bytes packed)
{
    const mr_task *task = self->task;
    /* A value that keeps growing leaves behind up to three times its size. */
    size_t kept = self->pool.size / 4;
    if (kept > task->size_limit) {
        return refuse(task->why, "a key and its aggregates need --memory %s or more",
                      quantity_memory_for(self->pool.size).text);
    }
    return aggregate_list_merge(self->list, self->states[self->count - 1], packed, &self->pool,
                                task->why);
}

void aggregate_reduce(mr_task *task, sorted_records *records)
{
    failure *why = task->why;
    key_states self;
    buffer copy = {0};
    mr_bytes key = mr_no_value();
    bool ok = begin(&self, task);
    for (record pair; ok && sorted_next(records, &pair, why);) {
        if (key.data == NULL || !sorted_repeats(records, pair.key, key)) {
            ok = add_key(&self, pair.key, key);
            key = sorted_keep(records, pair.key, &copy, why);
        }
        ok = ok && merge_states(&self, pair.value);
    }
    if (self.count > 0 && !failure_is_set(why)) {
        flush(&self);
    }
    buffer_free(&copy);
    end(&self);
}
