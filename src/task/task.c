/* The functions of millrace/task.h, but for those on values. */
#include "task/task.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "task/cache_reader.h"

static size_range sizes_of(mr_type type, size_t limit)
{
    if (type == MR_BYTES || type == MR_NONE) {
        return (size_range){0, type == MR_BYTES ? limit : 0};
    }
    size_t size = type_is_number(type) ? sizeof(uint64_t) : (size_t)type;
    return (size_range){size, min_u64(size, limit)};
}

static inline bool fits(size_range sizes, size_t size)
{
    return size >= sizes.least && size <= sizes.most;
}

mr_task task_in_pass(const pass *shared, uint32_t number, const atomic_bool *cancelled,
                     task_metadata *metadata, failure *why)
{
    return (mr_task){.job = shared->job,
                     .shared = shared,
                     .number = number,
                     .size_limit = shared->config->format.size_limit,
                     .why = why,
                     .cancelled = cancelled,
                     .metadata = metadata};
}

void task_set_output(mr_task *task, mr_type key, mr_type value, record_sink sink)
{
    task->key_type = key;
    task->value_type = value;
    task->key_sizes = sizes_of(key, task->size_limit);
    task->value_sizes = sizes_of(value, task->size_limit);
    task->sink = sink;
}

bool mr_should_stop(const mr_task *task)
{
    return failure_is_set(task->why) || atomic_load_explicit(task->cancelled, memory_order_relaxed);
}

bool task_check(mr_task *task)
{
    return !mr_should_stop(task) || fail(task->why, "the attempt is no longer needed");
}

void task_begin(mr_task *task, mr_phase phase)
{
    task->encoder = (batch_encoder){0};
    task->cache_readers = NULL;
    if (task->job->hooks[phase].begin != NULL) {
        task->job->hooks[phase].begin(task);
    }
}

bool task_end(mr_task *task, mr_phase phase)
{
    if (task->job->hooks[phase].end != NULL) {
        task->job->hooks[phase].end(task);
    }
    encoded_fields_free(&task->encoder.keys);
    encoded_fields_free(&task->encoder.values);
    encoded_fields_free(&task->encoder.keys_for_job);
    free(task->encoder.slice);
    cache_readers_free(task->cache_readers);
    return task_check(task);
}

static void reject_size(mr_task *task, const char *what, mr_type type, size_t size)
{
    if (size > GIB) {
        refuse(task->why, "a %s of %s is over the limit of 1 GiB", what,
               quantity_show_size(size).text);
    } else if (size > task->size_limit) {
        refuse(task->why, "a %s of %s needs --memory %s", what, quantity_show_size(size).text,
               quantity_memory_for(size).text);
    } else {
        fail(task->why, "the job emitted a %s of %zu bytes, but declared %ss of %zu", what, size,
             what, sizes_of(type, SIZE_MAX).most);
    }
    if (task->block != NULL) {
        fail_within(task->why, "%s, near offset %" PRIu64, task->block->path, task->block->offset);
    }
}

void mr_emit(mr_task *task, mr_bytes key, mr_bytes value)
{
    if (failure_is_set(task->why)) {
        return;
    }
    task->rows_emitted++;
    if (key.data == NULL) {
        key = mr_string("");
    }
    if (value.data == NULL || (task->value_type == MR_NONE && value.size == 0)) {
        value = mr_no_value();
    }
    if (!fits(task->key_sizes, key.size)) {
        reject_size(task, "key", task->key_type, key.size);
    } else if (!fits(task->value_sizes, value.size)) {
        reject_size(task, "value", task->value_type, value.size);
    } else if (task->hash_table != NULL && value.data != NULL) {
        hash_table_add(task->hash_table, key, load_u64(value.data), task->why);
    } else {
        task->sink.take(task->sink.context, key, value, task->why);
    }
}

void mr_emit_int(mr_task *task, mr_bytes key, int64_t value)
{
    if (task->value_type == MR_DOUBLE) {
        mr_emit_double(task, key, (double)value);
    } else if (task->value_type == MR_INT64) {
        mr_emit(task, key, mr_bytes_of(&value, sizeof value));
    } else {
        fail(task->why, "the job emitted an integer, but its values are not declared MR_INT64");
    }
}

void mr_emit_double(mr_task *task, mr_bytes key, double value)
{
    if (task->value_type == MR_DOUBLE) {
        mr_emit(task, key, mr_bytes_of(&value, sizeof value));
    } else {
        fail(task->why, "the job emitted a double, but its values are not declared MR_DOUBLE");
    }
}

void mr_emit_spans(mr_task *task, mr_bytes text, const mr_span *keys, size_t count, int64_t value)
{
    if (failure_is_set(task->why)) {
        return;
    }
    if (task->hash_table != NULL && task->key_type == MR_BYTES && task->value_type == MR_INT64 &&
        text.size <= task->size_limit) {
        task->rows_emitted += count;
        hash_table_add_spans(task->hash_table, text, keys, count, (uint64_t)value, task->why);
        return;
    }
    for (const mr_span *key = keys; key < keys + count && span_is_within(*key, text, task->why);
         key++) {
        mr_emit_int(task, mr_bytes_of(text.data + key->start, key->end - key->start), value);
    }
}

mr_shape mr_block_shape(const mr_task *task)
{
    return task->block != NULL ? task->block->shape : MR_ONE_RECORD;
}

bool mr_next_record(mr_task *task, mr_bytes *block, mr_bytes *next)
{
    mr_shape shape = mr_block_shape(task);
    if (shape == MR_ONE_RECORD) {
        *next = *block;
        *block = mr_no_value();
        return next->data != NULL;
    }
    if (block->size == 0) {
        return false;
    }
    uintptr_t offset = (uintptr_t)block->data - (uintptr_t)task->block->bytes.data;
    if (offset < task->block->bytes.size && offset > task->record_offset) {
        task->record_offset = offset;
    }
    size_t taken = min_u64(task->job->root->record_size, block->size);
    *next = mr_bytes_of(block->data, taken);
    if (shape == MR_LINES) {
        const char *end = memchr(block->data, '\n', block->size);
        next->size = end != NULL ? (size_t)(end - block->data) : block->size;
        taken = next->size + (end != NULL);
    }
    *block = mr_bytes_of(block->data + taken, block->size - taken);
    return true;
}

const char *mr_path(const mr_task *task)
{
    return task->block != NULL ? task->block->path : "";
}

static row_origin origin_of_row(const mr_task *task)
{
    return task->block != NULL && task->block->row != NULL ? *task->block->row
                                                           : (row_origin){MR_BYTES, MR_NONE, NULL};
}

mr_type mr_row_key_type(const mr_task *task)
{
    return origin_of_row(task).key;
}

mr_type mr_row_value_type(const mr_task *task)
{
    return origin_of_row(task).value;
}

const char *mr_row_job(const mr_task *task)
{
    const char *job = origin_of_row(task).job;
    return job != NULL ? job : "";
}

const char *mr_split_path(const mr_task *task, uint64_t *start, uint64_t *size)
{
    return split_first_share(task->split, start, size);
}

uint64_t mr_pass_records(mr_task *task, uint64_t count)
{
    task->records_passed += count;
    return task->records_passed - count;
}

uint64_t mr_records_before(const mr_task *task)
{
    return task->records_before;
}

void mr_count(mr_task *task, const char *name, int64_t amount)
{
    counters_add(&task->metadata->counts, name, amount, task->why);
}

uint64_t mr_round(const mr_task *task)
{
    return task->shared->round;
}

uint64_t mr_row_number(const mr_task *task)
{
    return task->block != NULL ? task->first_row + task->block->offset : 0;
}

uint32_t mr_partition_count(const mr_task *task)
{
    return task->shared->partitions;
}

void mr_add_global_vector(mr_task *task, const char *name, mr_aggregate aggregate, size_t first,
                          const double *values, size_t count)
{
    size_t most = task->size_limit / sizeof *values;
    if (first > most || count > most - first) {
        uint64_t size = (min_u64(first, GIB) + min_u64(count, GIB)) * sizeof *values;
        reject_size(task, "global vector", MR_BYTES, size);
    } else if (count > 0) {
        globals_aggregate(&task->metadata->globals, name, aggregate, first,
                          mr_bytes_of(values, count * sizeof *values), task->why);
    }
}

const double *mr_global_vector(const mr_task *task, const char *name, size_t *count)
{
    const global *found = globals_find(&task->shared->known, name);
    *count = found != NULL ? found->count : 0;
    return found != NULL ? found->values : NULL;
}

void mr_add_global(mr_task *task, const char *name, mr_aggregate aggregate, double value)
{
    mr_add_global_vector(task, name, aggregate, 0, &value, 1);
}

double mr_global(const mr_task *task, const char *name, double fallback)
{
    size_t count = 0;
    const double *values = mr_global_vector(task, name, &count);
    return count > 0 ? values[0] : fallback;
}

void mr_warn(mr_task *task, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_list(task_metadata_note_sink(task->metadata), NOTE_WARNING, topic, format, arguments);
    va_end(arguments);
}

void mr_fail(mr_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(task->why, MR_FAILED, format, arguments);
    va_end(arguments);
}

void mr_refuse(mr_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(task->why, MR_REFUSED, format, arguments);
    va_end(arguments);
}

void *mr_state(const mr_task *task)
{
    return task->job->state;
}

void mr_set_local(mr_task *task, void *local)
{
    task->local = local;
}

void *mr_local(const mr_task *task)
{
    return task->local;
}

uint32_t mr_task_number(const mr_task *task)
{
    return task->number;
}

size_t mr_size_limit(const mr_task *task)
{
    return task->size_limit;
}
