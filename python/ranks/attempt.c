#include "attempt.h"

#include <unistd.h>

#include "arrays.h"
#include "base/array.h"
#include "base/quantity.h"
#include "task/task.h"

#define MOST_BATCH_BYTES (8 * MIB)
#define PAIRS_FRAME_BYTES (256 * KIB)

void attempts_free(void *state)
{
    attempts *self = state;
    frame_free(&self->out);
    joined_batch_free(&self->batch);
    buffer *all[] = {&self->in, &self->path, &self->starts_key, &self->sizes, &self->values};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        buffer_free(all[i]);
    }
}

/* Of strings that come as their sizes, and then all of them end to end. */
static mr_bytes next_string(cursor *sizes, mr_bytes *data)
{
    mr_bytes next = mr_bytes_of(data->data, min_u64(frame_number(sizes), data->size));
    *data = mr_bytes_of(data->data + next.size, data->size - next.size);
    return next;
}

static void emit_pairs(mr_task *task, cursor *in)
{
    cursor key_sizes = cursor_over(frame_bytes(in));
    mr_bytes keys = frame_bytes(in);
    cursor value_sizes = cursor_over(frame_bytes(in));
    mr_bytes values = frame_bytes(in);
    while (key_sizes.rest.size > 0 && !key_sizes.failed) {
        mr_bytes key = next_string(&key_sizes, &keys);
        mr_emit(task, key,
                value_sizes.rest.size > 0 ? next_string(&value_sizes, &values) : mr_no_value());
    }
}

/* Takes the worker's frames until it wants input or has finished, and returns the last kind. */
static frame_kind follow_worker(attempts *self, mr_task *task)
{
    for (frame_kind kind; interpreter_receive(self->worker, task, &kind, &self->in);) {
        cursor in = cursor_over(buffer_bytes(&self->in));
        if (kind == FRAME_PAIRS) {
            emit_pairs(task, &in);
        } else if (kind == FRAME_VALUE) {
            mr_emit(task, frame_bytes(&in), mr_no_value());
        } else if (kind == FRAME_TABLE) {
            tables_emit(task, self->schema, &in);
        } else if (kind == FRAME_COUNT) {
            const char *name = frame_text(&in);
            mr_count(task, name, (int64_t)frame_number(&in));
        } else if (kind == FRAME_ERROR) {
            mr_fail(task, "%s", frame_text(&in));
            return kind;
        } else {
            return kind;
        }
        cursor_check(&in, "a frame from Python", task->why);
    }
    return FRAME_ERROR;
}

/* Sends `out`, and returns the answer. */
static frame_kind ask(attempts *self, mr_task *task, frame_kind kind)
{
    frame_kind answer = interpreter_send(self->worker, task, kind, &self->out)
                            ? follow_worker(self, task)
                            : FRAME_ERROR;
    self->is_under_way = answer == FRAME_MORE;
    return answer;
}

/* A worker whose modules have been edited is replaced. */
static bool inform_worker(attempts *self, mr_task *task)
{
    while (!mr_should_stop(task) && interpreter_start(self->worker, task->why)) {
        if (self->informed == self->worker->process) {
            return true;
        }
        frame_put_bytes(&self->out, self->plan.data, self->plan.size);
        frame_kind answer = ask(self, task, FRAME_JOB);
        self->informed = answer == FRAME_DONE ? self->worker->process : 0;
        self->knows_variable = false;
        if (answer == FRAME_STALE) {
            interpreter_finish(self->worker);
        }
    }
    return false;
}

void attempt_begin(mr_task *task)
{
    attempts *self = mr_state(task);
    self->item_count = 0;
    joined_batch_free(&self->batch); /* the types may have been found again */
    buffer_clear(&self->path);
    buffer_clear(&self->starts_key);
    buffer_clear(&self->sizes);
    buffer_clear(&self->values);
    self->is_under_way = false;
    if (inform_worker(self, task)) {
        frame_put_number(&self->out, task->job->number);
        frame_put_number(&self->out, mr_task_number(task));
        frame_put_number(&self->out, self->node);
        frame_put_text(&self->out, self->cache_folder);
        frame_put_number(&self->out, mr_size_limit(task));
        ask(self, task, FRAME_BEGIN);
    }
}

static void send_held_input(attempts *self, mr_task *task)
{
    if (self->is_under_way && self->item_count > 0) {
        frame_put_number(&self->out, self->first_item);
        frame_put_number(&self->out, self->item_count);
        ask(self, task, FRAME_ITEMS);
        self->item_count = 0;
    } else if (self->is_under_way && self->batch.rows > 0) {
        frame_put_buffer(&self->out, &self->path);
        frame_put_number(&self->out, self->rows_before);
        frame_put_number(&self->out, self->counts_from_start);
        joined_batch_put(&self->batch, &self->out);
        ask(self, task, FRAME_TABLE);
        self->rows_before += self->batch.rows;
        joined_batch_clear(&self->batch);
    } else if (self->is_under_way && self->starts_key.size > 0) {
        frame_put_buffer(&self->out, &self->starts_key);
        frame_put_buffer(&self->out, &self->sizes);
        frame_put_buffer(&self->out, &self->values);
        ask(self, task, FRAME_PAIRS);
        buffer_clear(&self->starts_key);
        buffer_clear(&self->sizes);
        buffer_clear(&self->values);
    }
}

void attempt_end(mr_task *task)
{
    attempts *self = mr_state(task);
    if (!mr_should_stop(task)) {
        send_held_input(self, task);
    }
    if (self->is_under_way && mr_should_stop(task)) {
        interpreter_stop(self->worker);
    } else if (self->is_under_way) {
        ask(self, task, FRAME_END);
    }
}

void attempt_map_item(mr_task *task, mr_bytes input)
{
    attempts *self = mr_state(task);
    uint64_t number = (uint64_t)mr_as_int(input);
    if (number != self->first_item + self->item_count) {
        send_held_input(self, task);
        self->item_count = 0;
    }
    self->first_item = number - self->item_count++;
}

void attempt_map_lines(mr_task *task, mr_bytes input)
{
    attempts *self = mr_state(task);
    if (self->is_under_way) {
        frame_put_text(&self->out, mr_path(task));
        frame_put_number(&self->out, task->block->starts_file);
        frame_put_number(&self->out, task->block->offset);
        frame_put_number(&self->out, mr_block_shape(task));
        frame_put_bytes(&self->out, input.data, input.size);
        ask(self, task, FRAME_LINES);
    }
}

void attempt_map_array(mr_task *task, mr_bytes input)
{
    (void)input;
    attempts *self = mr_state(task);
    if (self->is_under_way && !self->knows_variable) {
        arrays_put_variable(&self->out, mr_task_variable(task, 0));
        self->knows_variable = ask(self, task, FRAME_VARIABLE) == FRAME_MORE;
    }
    if (self->is_under_way) {
        frame_put_text(&self->out, mr_path(task));
        arrays_put_block(&self->out, mr_block_array(task));
        ask(self, task, FRAME_ARRAY);
    }
}

void attempt_map_batch(mr_task *task, const mr_batch *batch)
{
    attempts *self = mr_state(task);
    mr_bytes path = mr_string(mr_path(task));
    if (!mr_equal(path, buffer_bytes(&self->path))) {
        send_held_input(self, task);
        uint64_t start = 0;
        uint64_t size = 0;
        bool is_first = self->path.size == 0;
        mr_split_path(task, &start, &size);
        self->counts_from_start = (!is_first || start == 0) && !mr_job_option(task->job, "where");
        self->rows_before = 0;
        buffer_clear(&self->path);
        buffer_append(&self->path, path.data, path.size);
    }
    if (joined_batch_add(&self->batch, batch, task->why) &&
        self->batch.bytes >= min_u64(MOST_BATCH_BYTES, mr_size_limit(task) / 4)) {
        send_held_input(self, task);
    }
}

void attempt_map_value(mr_task *task, mr_bytes key, mr_bytes value)
{
    (void)value;
    attempts *self = mr_state(task);
    if (self->is_under_way) {
        frame_put_bytes(&self->out, key.data, key.size);
        ask(self, task, FRAME_VALUE);
    }
}

void attempt_reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    (void)key;
    attempts *self = mr_state(task);
    char is_first = 1;
    for (mr_bytes value; self->is_under_way && mr_next_value(values, &value); is_first = 0) {
        buffer_append(&self->starts_key, &is_first, 1);
        buffer_append(&self->sizes, &(uint64_t){value.size}, sizeof(uint64_t));
        buffer_append(&self->values, value.data, value.size);
        if (self->values.size >= PAIRS_FRAME_BYTES) {
            send_held_input(self, task);
        }
    }
}
