#include "task/groups.h"

struct mr_values {
    mr_task *task;
    sorted_records *records;
    key_order order;
    mr_bytes key;    /* the first of the group */
    mr_bytes group;  /* the part of it that its other keys share */
    buffer key_copy; /* a merge reuses the memory of its records */

    record current;
    bool has_current;
    bool consumed; /* `current` has gone to the job, so the next value is another record */
    bool in_group;

    /* With an aggregate, `current` is a key's total, and `ahead` the next key's first record. */
    aggregator how;
    uint64_t total;
    buffer total_key;
    record ahead;
    bool has_ahead;
};

static inline bool read_total(mr_values *values)
{
    failure *why = values->task->why;
    if (!values->has_ahead) {
        return false;
    }
    mr_bytes key = sorted_keep(values->records, values->ahead.key, &values->total_key, why);
    values->total = aggregate_unpack(values->ahead.value);
    while ((values->has_ahead = sorted_next(values->records, &values->ahead, why)) &&
           sorted_repeats(values->records, values->ahead.key, key)) {
        if (!aggregate_update(values->how, &values->total, aggregate_unpack(values->ahead.value))) {
            return aggregate_overflowed(why);
        }
    }
    values->current = (record){key, mr_bytes_of(&values->total, sizeof values->total)};
    return true;
}

static inline void advance(mr_values *values)
{
    bool aggregates = values->how.aggregate != 0;
    values->consumed = false;
    values->has_current = aggregates
                              ? read_total(values)
                              : sorted_next(values->records, &values->current, values->task->why);
    if (!values->has_current || values->key.data == NULL) {
        values->in_group = false;
    } else if (values->order.group != NULL) {
        values->in_group = mr_equal(key_group(&values->order, values->current.key), values->group);
    } else {
        values->in_group =
            !aggregates && sorted_repeats(values->records, values->current.key, values->key);
    }
}

bool mr_next_value(mr_values *values, mr_bytes *value)
{
    if (values->consumed) {
        advance(values);
    }
    if (!values->in_group || mr_should_stop(values->task)) {
        return false;
    }
    values->consumed = true;
    *value = values->current.value;
    return true;
}

mr_bytes mr_value_key(const mr_values *values)
{
    return values->in_group ? values->current.key : values->key;
}

static void reduce_each_group(mr_values *values, mr_reduce_fn *reduce)
{
    mr_task *task = values->task;
    for (advance(values); values->has_current && task_check(task);) {
        values->key =
            sorted_keep(values->records, values->current.key, &values->key_copy, task->why);
        values->group = key_group(&values->order, values->key);
        values->in_group = true;
        reduce(task, values->key, values);
        for (mr_bytes unread; mr_next_value(values, &unread);) {
        }
    }
}

static void emit_each_total(mr_values *values)
{
    mr_task *task = values->task;
    while (read_total(values) && !mr_should_stop(task)) {
        mr_emit(task, values->current.key, values->current.value);
    }
}

void groups_reduce_total(mr_task *task, record total)
{
    if (task->job->reduce == NULL) {
        mr_emit(task, total.key, total.value);
        return;
    }
    mr_values values = {.task = task,
                        .key = total.key,
                        .current = total,
                        .in_group = true,
                        .how.aggregate = task->job->dense_aggregate};
    task->job->reduce(task, total.key, &values);
}

void groups_reduce(mr_task *task, sorted_records *records, mr_reduce_fn *reduce, bool grouped)
{
    const mr_job *job = task->job;
    mr_values values = {.task = task,
                        .records = records,
                        .order = job_key_order(job),
                        .how = {job->aggregate, job->value_type}};
    if (!grouped) {
        values.order.group = NULL;
    }
    if (job->aggregate != 0) {
        values.has_ahead = sorted_next(records, &values.ahead, task->why);
    }
    if (reduce != NULL) {
        reduce_each_group(&values, reduce);
    } else {
        emit_each_total(&values);
    }
    buffer_free(&values.key_copy);
    buffer_free(&values.total_key);
}
